// The blocks of a GIF file. Its decoders stop at a fault, and call the frames before it the whole.
#pragma once

#include <optional>

#include "pipeline/image/kind.hpp"

namespace faceveil::image {

// Nothing unless its blocks lead to its trailer, or to the file's end, which some writers leave at
// that.
std::optional<int> count_gif_frames(Bytes file);

}  // namespace faceveil::image
