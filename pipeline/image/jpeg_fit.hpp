// Codes a changed JPEG picture about as finely as its original was, within a size.
#pragma once

#include <string>
#include <vector>

#include "pipeline/image/metadata.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::image {

// A whole file, with `metadata`. It passes `most_bytes` only if no usable quality fits.
std::vector<std::uint8_t> encode_jpeg_like(Bytes original, const AVFrame& picture,
                                           const Metadata& metadata, double most_bytes,
                                           const std::string& name);

}  // namespace faceveil::image
