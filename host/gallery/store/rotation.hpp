// Replacing the key of a gallery under Kyber or Saber.
#pragma once

#include "faceveil/gallery_store.hpp"
#include "host/gallery/store/gallery_file.hpp"

namespace faceveil::host {

// As GalleryStore::replace_key. `path` is the file's.
void rotate_key(GalleryFile& file, const std::filesystem::path& path, const GalleryPublicKey& key,
                const GalleryStore::Converter& convert);

}  // namespace faceveil::host
