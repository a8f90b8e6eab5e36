// Codes and decodes single pictures in memory.
#pragma once

#include <cstdint>
#include <span>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

// Throws Error if this FFmpeg has no such encoder.
const AVCodec& still_encoder(AVCodecID codec);

// A context for that one picture, for the caller to adjust.
Codec still_context(const AVCodec& encoder, const AVFrame& picture);
// Throws Error: "`failure`: the cause".
Packet encode_still(AVCodecContext& codec, const AVFrame& picture, std::string_view failure);

// Null unless the bytes are an undamaged picture of that size.
Picture decode_still(AVCodecID id, std::span<const std::uint8_t> bytes, int width, int height);
// The picture of a whole file. Throws Error: "`failure`: the cause".
Picture decode_picture_file(AVCodecID id, std::span<const std::uint8_t> bytes,
                            std::int64_t max_pixels, std::string_view failure);

}  // namespace faceveil::av
