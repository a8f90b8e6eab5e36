// Files that lie beside a gallery, and outlast a backup that is put in its place.
#pragma once

#include <filesystem>
#include <string_view>

namespace faceveil::host {

// The gallery's path, links followed, with that around its name.
std::filesystem::path sidecar_path(const std::filesystem::path& gallery, std::string_view prefix,
                                   std::string_view suffix);

// Makes an empty file unless there is one, for whoever may use the gallery. Throws Error.
void create_sidecar(const std::filesystem::path& gallery, const std::filesystem::path& path);

}  // namespace faceveil::host
