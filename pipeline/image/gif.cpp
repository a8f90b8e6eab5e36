#include "pipeline/image/gif.hpp"

namespace faceveil::image {

bool is_whole_gif(Bytes file) {
  constexpr std::uint8_t kExtension = 0x21, kFrame = 0x2C, kTrailer = 0x3B;
  constexpr std::size_t kHeaderBytes = 13, kDescriptorBytes = 10;
  const auto palette_bytes = [&](std::size_t flags_at) -> std::size_t {
    return flags_at < file.size() && (file[flags_at] & 0x80) != 0 ? 6U << (file[flags_at] & 7) : 0;
  };
  std::size_t at = kHeaderBytes + palette_bytes(10);
  while (at < file.size() && file[at] != kTrailer) {
    if (file[at] != kExtension && file[at] != kFrame) return false;
    at += file[at] == kExtension ? 2 : kDescriptorBytes + palette_bytes(at + 9) + 1;
    // Pieces, each after its length, up to an empty one.
    while (at < file.size() && file[at] != 0) at += file[at] + 1;
    ++at;
  }
  return at <= file.size();
}

}  // namespace faceveil::image
