// Key files, through plain descriptors: a stream would keep a copy in a buffer that nobody wipes.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "kernels/common/secret.hpp"

namespace faceveil::host {

// At most the first `most` bytes. Throws Error, without the path, if the file is unreadable.
kernels::SecretVector<char> read_start(const std::filesystem::path& path, std::size_t most);

// Throws Error, without the path, if the file is unreadable or far too long to be a key.
kernels::SecretVector<char> read_key_file(const std::filesystem::path& path);

// Throws the exception in flight again. An Error keeps its type, and gains the path.
[[noreturn]] void rethrow_naming(const std::filesystem::path& path);

// Returns parse(the file's text). Any Error names the file.
template <class Parse>
auto load_key_file(const std::filesystem::path& path, const Parse& parse) {
  try {
    const auto text = read_key_file(path);
    return parse(std::string_view(text.data(), text.size()));
  } catch (...) {
    rethrow_naming(path);
  }
}

// Creates both files, the secret one with mode 0600, and flushes them to the disk. Throws Error and
// leaves neither if one exists already or cannot be written.
void write_key_files(const std::filesystem::path& secret_path, std::span<const char> secret_text,
                     const std::filesystem::path& public_path, std::span<const char> public_text);

}  // namespace faceveil::host
