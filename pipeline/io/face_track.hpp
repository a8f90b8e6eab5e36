// How the track of sealed faces is told from others. docs/formats/container.md has the rules.
#pragma once

#include <algorithm>

#include "faceveil/packet.hpp"
#include "pipeline/io/track.hpp"

namespace faceveil::av {

// GoPro's metadata has the same tag.
inline constexpr std::uint32_t kFaceTrackTag = MKTAG('g', 'p', 'm', 'd');
inline constexpr char kFaceTrackHandler[] = "faceveil";

inline bool is_named_face_track(const AVStream& stream) {
  return tag(stream.metadata, "handler_name") == kFaceTrackHandler;
}

// Of a track whose name a remux has lost.
inline bool is_face_packet(const AVPacket& packet) {
  const std::span<const std::uint8_t> bytes = bytes_of(packet);
  return std::ranges::equal(bytes.first(std::min(bytes.size(), kPacketMagic.size())), kPacketMagic);
}

}  // namespace faceveil::av
