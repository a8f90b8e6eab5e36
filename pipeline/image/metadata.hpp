// What a concealed picture keeps of its original's metadata. All of it is written anew.
#pragma once

#include <string>
#include <vector>

#include "pipeline/image/kind.hpp"

namespace faceveil::image {

// Each may be empty.
struct Metadata {
  std::vector<std::uint8_t> exif;  // from the TIFF header on
  std::string xmp;
};

// When the photo was taken, its colour space and, if asked for, where. Empty if it would say none
// of that. `block` may have JPEG's prefix.
std::vector<std::uint8_t> harmless_exif(Bytes block, bool keep_location);

// The properties by which a viewer shows a photo as a sphere. Empty if it is none.
std::string harmless_xmp(Bytes packet);

}  // namespace faceveil::image
