// For the readers that take a path.
#pragma once

#include <algorithm>
#include <string_view>

#include "faceveil/error.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/files.hpp"

namespace faceveil::fuzz {

inline Input input_of(std::uint8_t first, std::string_view rest) {
  Input input(rest.size() + 1, first);
  std::ranges::copy(rest, input.begin() + 1);
  return input;
}

// Whether `read` accepts a file of that name and those bytes. It may throw Error, and nothing else.
template <class Read>
bool accepts_file(std::string_view name, std::span<const std::uint8_t> bytes, Read read) {
  static const test::TempDir folder;
  const std::filesystem::path path = folder / name;
  std::filesystem::remove(path);  // some file systems flush a file that is overwritten
  test::write_file(path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  try {
    read(path);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace faceveil::fuzz
