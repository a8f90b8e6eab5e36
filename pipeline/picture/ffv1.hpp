// An FFV1 encoder (RFC 9043, version 1, Golomb-Rice codes) for 8-bit 4:2:0, which most faces are.
// It writes the bytes that FFmpeg's does, but FFmpeg clears 150 bytes a pixel for each picture, and
// branches on every sample.
#pragma once

#include <opencv2/core.hpp>
#include <span>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

// One key frame, from Y, U and V as read_components gives them.
av::Packet encode_ffv1_420(std::span<const cv::Mat> components);

}  // namespace faceveil
