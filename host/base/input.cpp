#include "faceveil/files.hpp"

#include <fmt/format.h>

#include <array>
#include <system_error>

#include "faceveil/error.hpp"
#include "host/base/posix.hpp"

namespace faceveil {
namespace {

[[noreturn]] void fail(const std::filesystem::path& path) {
  throw Error(fmt::format("cannot read {}: {}", path.string(), last_error()));
}

}  // namespace

std::ifstream open_input(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw Error(path.string() + " is a folder, not a file");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(path);
  return file;
}

std::string read_rest(std::istream& file, const std::filesystem::path& path) {
  std::string text;
  std::array<char, 1 << 16> block;
  while (file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), file.gcount());
  }
  if (file.bad()) fail(path);
  return text;
}

std::string read_input(const std::filesystem::path& path) {
  std::ifstream file = open_input(path);
  return read_rest(file, path);
}

}  // namespace faceveil
