#include "faceveil/files.hpp"

#include <array>
#include <system_error>

#include "faceveil/error.hpp"
#include "host/base/posix.hpp"

namespace faceveil {

std::ifstream open_input(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw Error(path.string() + " is a folder, not a file");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) throw read_error(path);
  return file;
}

std::string read_rest(std::istream& file, const std::filesystem::path& path) {
  std::string text;
  std::array<char, 1 << 16> block;
  while (file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), file.gcount());
  }
  if (file.bad()) throw read_error(path);
  return text;
}

std::string read_input(const std::filesystem::path& path) {
  std::ifstream file = open_input(path);
  return read_rest(file, path);
}

}  // namespace faceveil
