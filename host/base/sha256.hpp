// The hash by which a file or a public key is known.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace faceveil::host {

// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

// Of a file of any size. `between_blocks` may throw to give up. Throws Error if it is unreadable.
std::string sha256_of_file(const std::filesystem::path& path,
                           const std::function<void()>& between_blocks = {});

}  // namespace faceveil::host
