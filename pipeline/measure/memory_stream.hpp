// Detects, tracks and seals frames that are held in memory: encrypt_video without the codecs, the
// mask and the file. For benchmarks.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "faceveil/video.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

struct MemoryStream {
  std::span<const av::Picture> pictures;  // upright, in a sealable format; played in a loop
  std::uint64_t frames = 0;
  double frames_per_second = 30;
};

// Gives each frame's packet to `each_packet`, in order, on another thread. Loading the detector is
// part of the call. Of the summary, the size is that of the packets.
VideoSummary seal_stream(Engine& engine, const PublicKey& recipient, const MemoryStream& stream,
                         const DetectionOptions& detection,
                         const std::function<void(std::span<const std::uint8_t>)>& each_packet);

}  // namespace faceveil
