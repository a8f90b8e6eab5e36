// Codes a face's pixels before they are sealed. docs/formats/container.md gives the streams.
#pragma once

#include <cstdint>
#include <span>

#include "faceveil/packet.hpp"
#include "faceveil/video.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

// The codec for that coding, or a more exact one if it cannot hold the sealable format.
FaceCodec codec_for(FaceCoding coding, AVPixelFormat format);

// `codec` is not Raw, and is one that codec_for gives for the picture's format.
av::Packet encode_face(const AVFrame& picture, Rect rect, FaceCodec codec);

// Returns false, and leaves the picture alone, unless the bytes are a face of that rectangle and of
// the picture's format.
[[nodiscard]] bool decode_face(AVFrame& picture, Rect rect, FaceCodec codec,
                               std::span<const std::uint8_t> bytes);

}  // namespace faceveil
