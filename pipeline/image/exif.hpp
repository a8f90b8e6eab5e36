// What a concealed picture keeps of its original's EXIF block.
#pragma once

#include <vector>

#include "pipeline/image/kind.hpp"

namespace faceveil::image {

// A new block with when the photo was taken, its colour space and, if asked for, where. Empty if it
// would say none of that. It starts at the TIFF header; `block` may have JPEG's prefix.
std::vector<std::uint8_t> harmless_exif(Bytes block, bool keep_location);

}  // namespace faceveil::image
