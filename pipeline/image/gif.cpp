#include "pipeline/image/gif.hpp"

namespace faceveil::image {

std::optional<int> count_gif_frames(Bytes file) {
  constexpr std::uint8_t kExtension = 0x21, kFrame = 0x2C, kTrailer = 0x3B, kFrameControl = 0xF9;
  constexpr std::size_t kHeaderBytes = 13, kDescriptorBytes = 10;
  const auto palette_bytes = [&](std::size_t flags_at) -> std::size_t {
    return flags_at < file.size() && (file[flags_at] & 0x80) != 0 ? 6U << (file[flags_at] & 7) : 0;
  };
  std::size_t at = kHeaderBytes + palette_bytes(10);
  int frames = 0;
  bool owes_frame = false;
  for (; at < file.size() && file[at] != kTrailer; ++at) {
    if (file[at] == 0) continue;  // a stray end of pieces
    if (file[at] == kFrame) {
      ++frames;
      owes_frame = false;
      at += kDescriptorBytes + palette_bytes(at + 9) + 1;
    } else if (file[at] == kExtension && at + 1 < file.size()) {
      owes_frame |= file[at + 1] == kFrameControl;
      at += 2;
    } else {
      return std::nullopt;
    }
    // Pieces, each after its length, up to an empty one.
    while (at < file.size() && file[at] != 0) at += file[at] + 1;
  }
  const bool is_whole = at < file.size() || (at == file.size() && !owes_frame);
  return is_whole ? std::optional(frames) : std::nullopt;
}

}  // namespace faceveil::image
