// Which files a folder holds.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

namespace faceveil {

// The same for all the names of one file or folder.
using FileId = std::pair<dev_t, ino_t>;
std::optional<FileId> file_id(const std::filesystem::path& path);

// Whether `inner` is `outer` or lies in it, wherever links lead.
bool lies_in(const std::filesystem::path& inner, const std::filesystem::path& outer);

// As list_files, less the folder `left_out`.
std::vector<std::filesystem::path> list_files_except(const std::filesystem::path& folder,
                                                     const std::filesystem::path& left_out);

}  // namespace faceveil
