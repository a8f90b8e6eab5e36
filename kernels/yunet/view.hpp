// How the network's input is cut from a picture: scaled, turned, mirrored and coloured. All of it
// is in integers, so every back end makes the same bytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace faceveil::kernels::yunet {

inline constexpr int kOne = 1 << 16;  // a pixel, in a Plane's coordinates
inline constexpr int kBlank = 128;    // what lies past a picture's edges

// Point (x, y) of a view shows origin + x * across + y * down, where pixels' centres are whole.
struct Plane {
  const std::uint8_t* pixels;
  int stride, width, height;
  int origin_x, origin_y, across_x, across_y, down_x, down_y;
  bool wraps;  // its left edge joins its right

  constexpr int x_at(int x, int y) const { return origin_x + x * across_x + y * down_x; }
  constexpr int y_at(int x, int y) const { return origin_y + x * across_y + y * down_y; }
};

enum class Colours : std::uint8_t {
  // Y, U and V by BT.601. A point of U and V serves 2×2 of the view.
  LimitedYuv,
  FullYuv,
  Bgr,  // the first plane is the view already, three bytes to a pixel
};

struct View {
  Plane planes[3];
  Colours colours;
  int width, height;
};

// Bilinear, with weights in 256ths. `pixel(x, y)` reads the plane within its edges.
template <class Pixel>
constexpr int sample(const Plane& plane, int x, int y, Pixel pixel) {
  const auto at = [&](int column, int row) -> int {
    if (plane.wraps) column += column < 0 ? plane.width : column >= plane.width ? -plane.width : 0;
    const bool inside = column >= 0 && column < plane.width && row >= 0 && row < plane.height;
    return inside ? pixel(column, row) : kBlank;
  };
  const int u = plane.x_at(x, y), v = plane.y_at(x, y);
  const int left = u >> 16, top = v >> 16, right_share = u >> 8 & 255, lower_share = v >> 8 & 255;
  const auto along = [&](int row) {
    return at(left, row) * (256 - right_share) + at(left + 1, row) * right_share;
  };
  return (along(top) * (256 - lower_share) + along(top + 1) * lower_share + kOne / 2) >> 16;
}

// In 65536ths.
struct ColourMatrix {
  int black, luma, blue_u, green_u, green_v, red_v;

  static constexpr ColourMatrix of(Colours colours) {
    return colours == Colours::FullYuv ? ColourMatrix{0, kOne, 116130, -22553, -46802, 91881}
                                       : ColourMatrix{16, 76309, 132201, -25675, -53279, 104597};
  }

  // B, G and R, from the lowest byte up.
  constexpr std::uint32_t convert(int y, int u, int v) const {
    const auto level = [grey = (y - black) * luma + kOne / 2](int tint) -> std::uint32_t {
      const int value = (grey + tint) >> 16;
      return value < 0 ? 0 : value > 255 ? 255 : value;
    };
    u -= 128, v -= 128;
    return level(u * blue_u) | level(u * green_u + v * green_v) << 8 | level(v * red_v) << 16;
  }
};

// B, G and R of a point of a view. `byte(plane, offset)` reads a plane's memory.
template <class Byte>
constexpr std::uint32_t colour_at(const View& view, int x, int y, Byte byte) {
  if (view.colours == Colours::Bgr) {
    const std::ptrdiff_t at = std::ptrdiff_t{y} * view.planes[0].stride + 3 * x;
    return byte(0, at) | byte(0, at + 1) << 8 | byte(0, at + 2) << 16;
  }
  const auto from = [&](int index, int column, int row) {
    const Plane& plane = view.planes[index];
    return sample(plane, column, row,
                  [&](int i, int j) { return byte(index, std::ptrdiff_t{j} * plane.stride + i); });
  };
  return ColourMatrix::of(view.colours)
      .convert(from(0, x, y), from(1, x / 2, y / 2), from(2, x / 2, y / 2));
}

}  // namespace faceveil::kernels::yunet
