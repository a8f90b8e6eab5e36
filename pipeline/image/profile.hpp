// What a picture's values mean as colours. A picture carries its ICC profile as side data.
#pragma once

#include <vector>

#include "pipeline/image/kind.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::image {

struct Profile {
  std::vector<std::uint8_t> icc;  // empty means sRGB
  bool is_hdr = false;            // it maps tones, which 8 bits could not bear
};

// The file's own ICC profile, `embedded`, or one made from what it states in another way: a HEIF
// file's nclx box, or a PNG file's cICP, gAMA and cHRM chunks.
Profile profile_of(Bytes file, Bytes embedded);

// Does nothing with a profile that viewers would ignore, as it is broken or for other components.
void attach_profile(AVFrame& picture, Bytes icc);
// Empty if it has none.
Bytes attached_profile(const AVFrame& picture);

// Of packed RGB or RGBA. It shares the picture's memory if its profile is none, or as good as sRGB.
av::Picture in_srgb(const AVFrame& picture);

}  // namespace faceveil::image
