#include "faceveil/embeddings.hpp"

#include <fmt/format.h>

#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/base/csv.hpp"
#include "host/gallery/tables/readers.hpp"

namespace faceveil {

// A list in each line is read as a table too, and NumPy prints one without commas.
bool host::is_json(const std::filesystem::path& path, std::string_view text) {
  const std::string extension = lower_case(path.extension().native());
  if (extension.find("json") != std::string::npos) return true;
  std::string start(text.substr(0, 256));
  std::erase_if(start, [](unsigned char letter) { return letter <= ' ' || letter > '~'; });
  return start.starts_with("{\"") || start.starts_with("[{") || start.starts_with("[[");
}

namespace {

Embeddings::Storage read_any(const std::filesystem::path& path) {
  const std::string source = path.string();
  std::ifstream file = open_input(path);
  std::string text(host::kNpyMagic.size(), '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (text == host::kNpyMagic) return host::read_npy(file, source);
  const bool is_zip = text.starts_with("PK\3\4");
  if (path.extension() == ".npy" && !is_zip) {
    throw Error(source + " is not a .npy file; numpy.save makes one");
  }
  text += read_rest(file, path);
  if (is_zip) return host::read_npz(text, source);
  if (host::is_json(path, text)) return host::read_json(text, source);
  std::optional<Embeddings::Storage> vectors = host::read_vector_cells(text, source);
  return vectors ? std::move(*vectors) : host::read_csv(text, source);
}

}  // namespace

Embeddings::Embeddings(std::span<const float> values, std::size_t dim, std::string source)
    : values_(values), dim_(dim), source_(std::move(source)) {
  if (dim == 0 || values.size() % dim != 0) {
    throw Error(fmt::format("{}: {} values do not make rows of {}", source_, values.size(), dim));
  }
}

Embeddings Embeddings::load(const std::filesystem::path& path) {
  auto storage = std::make_shared<const Storage>(read_any(path));
  Embeddings loaded(storage->values, storage->dim, path.string());
  loaded.storage_ = std::move(storage);
  return loaded;
}

std::string Embeddings::where(std::size_t index) const {
  if (!storage_ || storage_->lines.empty()) return fmt::format("{}, row {}", source_, index);
  return fmt::format("{}, row {} (line {})", source_, index, storage_->lines.at(index));
}

std::span<const Embeddings::Names> Embeddings::names() const {
  return storage_ ? storage_->names : std::span<const Names>();
}

std::optional<std::size_t> Embeddings::first_empty_line() const {
  return storage_ ? storage_->first_empty_line : std::nullopt;
}

}  // namespace faceveil
