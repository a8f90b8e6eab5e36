// The blocks of a GIF file. Its decoders stop at a fault, and call the frames before it the whole.
#pragma once

#include "pipeline/image/kind.hpp"

namespace faceveil::image {

// Whether its blocks lead to its trailer, or to the file's end, which some writers leave at that.
bool is_whole_gif(Bytes file);

}  // namespace faceveil::image
