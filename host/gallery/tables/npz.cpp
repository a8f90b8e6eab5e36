// NumPy's .npz: a zip archive of .npy files. One is the embeddings, and others may name the rows.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>

#include "faceveil/error.hpp"
#include "host/base/headings.hpp"
#include "host/base/table.hpp"
#include "host/gallery/tables/readers.hpp"

namespace faceveil::host {
namespace {

constexpr std::size_t kMaxArrays = 64;

// Unpacks one file of an archive as it is read, so that its stated size takes no memory.
class ZipEntry : public std::streambuf {
 public:
  ZipEntry(zip_t& archive, zip_uint64_t index, std::string source)
      : file_(zip_fopen_index(&archive, index, 0), zip_fclose), source_(std::move(source)) {
    if (!file_) throw Error(fmt::format("{}: {}", source_, zip_strerror(&archive)));
    stream_.exceptions(std::ios::badbit);
    std::string magic(kNpyMagic.size(), '\0');
    stream_.read(magic.data(), std::ssize(magic));
    if (magic != kNpyMagic) throw Error(source_ + " is not a .npy file");
  }

  // After the magic.
  std::istream& stream() { return stream_; }
  const std::string& source() const { return source_; }

 protected:
  int_type underflow() override {
    const zip_int64_t count = zip_fread(file_.get(), block_.data(), block_.size());
    if (count < 0) {
      throw Error(fmt::format("{} is damaged: {}", source_, zip_file_strerror(file_.get())));
    }
    setg(block_.data(), block_.data(), block_.data() + count);
    return count == 0 ? traits_type::eof() : traits_type::to_int_type(block_[0]);
  }

 private:
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  std::string source_;
  std::array<char, 1 << 14> block_{};
  std::istream stream_{this};
};

struct Array {
  zip_uint64_t index;
  std::string name;
  NpyOutline outline;
};

class NpzReader {
 public:
  NpzReader(std::string_view bytes, const std::string& source) : source_(source) {
    zip_source_t* memory = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
    archive_.reset(memory == nullptr ? nullptr : zip_open_from_source(memory, ZIP_RDONLY, nullptr));
    if (!archive_) {
      zip_source_free(memory);
      throw Error(source + " is a zip archive that is cut short or damaged");
    }
    const zip_uint64_t count = zip_get_num_entries(archive_.get(), 0);
    for (zip_uint64_t index = 0; index < count; ++index) {
      const char* stored = zip_get_name(archive_.get(), index, 0);
      const std::string name = stored != nullptr ? stored : "";
      if (!name.ends_with(".npy")) continue;
      if (arrays_.size() == kMaxArrays) {
        throw Error(
            fmt::format("{} has more than {} arrays; stack the rows into one", source, kMaxArrays));
      }
      Array& array = arrays_.emplace_back(index, name.substr(0, name.size() - 4));
      ZipEntry entry = open(array);
      array.outline = outline_of_npy(entry.stream(), entry.source());
    }
    if (arrays_.empty()) {
      throw Error(source +
                  " is a zip archive with no .npy file, as .xlsx is; save one table as CSV");
    }
  }

  Embeddings::Storage read() {
    const Array& values = embeddings();
    ZipEntry entry = open(values);
    Embeddings::Storage table = read_npy(entry.stream(), entry.source());
    for (const Array& array : arrays_) {
      if (&array == &values || !is_heading(array.name, kIdHeadings) || !array.outline.may_be_names)
        continue;
      ZipEntry names = open(array);
      table.names.push_back({array.name, read_npy_names(names.stream(), names.source(),
                                                        table.values.size() / table.dim)});
    }
    return table;
  }

 private:
  ZipEntry open(const Array& array) const {
    return {*archive_, array.index, fmt::format("{}, array {}", source_, excerpt(array.name))};
  }

  // The only array, the only one that is named so, or the only table.
  const Array& embeddings() const {
    const auto is_named = [](const Array& array) {
      return is_heading(array.name, kVectorHeadings);
    };
    const auto is_table = [](const Array& array) { return array.outline.is_table; };
    if (arrays_.size() == 1) return arrays_.front();
    if (std::ranges::count_if(arrays_, is_named) == 1)
      return *std::ranges::find_if(arrays_, is_named);
    if (std::ranges::count_if(arrays_, is_table) == 1)
      return *std::ranges::find_if(arrays_, is_table);
    std::vector<std::string> names;
    names.reserve(arrays_.size());
    for (const Array& array : arrays_) names.push_back(excerpt(array.name));
    throw Error(
        fmt::format("{}: which of its arrays {} has the faces? Save all the rows as one, "
                    "and call it 'embeddings'",
                    source_, fmt::join(names, ", ")));
  }

  const std::string& source_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
  std::vector<Array> arrays_;
};

}  // namespace

Embeddings::Storage read_npz(std::string_view bytes, const std::string& source) {
  return NpzReader(bytes, source).read();
}

}  // namespace faceveil::host
