// The pixels of one upright frame, where they lie. A Surface owns nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace faceveil {

enum class PixelLayout {
  I420,      // planes of Y, U and V, in bytes; U and V at half the size, rounded up
  Nv12,      // Y, and then U and V in pairs
  I420Deep,  // as I420, with 10 bits at the bottom of each 16-bit word
  P010,      // as Nv12, with 10 bits at the top of each
  Rgb,       // one plane, three bytes to a pixel
  Bgr,
};

struct Surface {
  PixelLayout layout = PixelLayout::I420;
  std::uint32_t width = 0, height = 0;
  std::array<std::uint8_t*, 3> planes{};  // in host memory, or all on one card
  std::array<std::size_t, 3> strides{};   // in bytes

  // With the planes one after another at `memory`, and each row padded to a multiple of
  // `alignment`.
  static Surface packed(PixelLayout layout, std::uint32_t width, std::uint32_t height,
                        std::uint8_t* memory, std::size_t alignment = 1);

  std::size_t plane_count() const;
  std::size_t rows(std::size_t plane) const;
  // Without padding.
  std::size_t row_bytes(std::size_t plane) const;
  // Of all planes, with it.
  std::size_t bytes() const;
};

}  // namespace faceveil
