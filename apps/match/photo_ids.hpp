// Who is in each photo.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "faceveil/photos.hpp"

namespace faceveil::match {

// A photo's subfolder, all of it; or else its own name, less the extension.
std::vector<std::string> ids_from_names(std::span<const PhotoFile> photos, IdUse use = IdUse::New);

// By the file's column of photos if it has one, and otherwise in the photos' order. `load` reads
// the file's ids for so many rows.
std::vector<std::string> ids_from_file(
    const std::string& file, const std::string& folder, std::span<const PhotoFile> photos,
    const std::function<std::vector<std::string>(const Embeddings&)>& load);

}  // namespace faceveil::match
