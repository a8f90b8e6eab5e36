// Encoders that take pictures only in their device's memory, as those of VA-API and Vulkan do.
// The other hardware encoders copy pictures themselves.
#pragma once

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

bool needs_upload(const AVCodec& encoder);

// Opens the default device for a context that has its size and its pixel format in memory. Throws
// Error if there is none.
void attach_device(AVCodecContext& codec);

Picture upload(const AVFrame& picture, const AVCodecContext& codec);

}  // namespace faceveil::av
