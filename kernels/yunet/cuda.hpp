// YuNet on a GPU, for a batch of views of one size. Each call queues its work on `stream` and
// returns at once. Pointers are to device memory, aligned to 16 bytes.
#pragma once

#include "kernels/common/stream.hpp"
#include "kernels/yunet/network.hpp"
#include "kernels/yunet/view.hpp"

namespace faceveil::kernels::yunet::cuda {

struct Shape {
  int views, width, height;

  // A map lies as [view][channel / 4][y][x][channel % 4].
  constexpr std::size_t map_floats(const Unit& unit) const {
    return std::size_t{1} * views * (width >> unit.map_shift()) * (height >> unit.map_shift()) *
           unit.out;
  }
};

// Its planes' pointers are not used: each plane starts at an offset in the batch's pixels. That may
// be negative, if only a part of the plane is there.
struct PlacedView {
  View view;
  std::int64_t offsets[3];
};

// Writes each view's B, G and R, a word for each pixel.
[[nodiscard]] Status make_views(Shape shape, const PlacedView* views, const std::uint8_t* pixels,
                                std::uint32_t* pictures, Stream stream);

// The first unit's source is the pictures.
[[nodiscard]] Status run_unit(Shape shape, Unit unit, const float* weights, const void* source,
                              const float* coarser, float* map, Stream stream);

// Counts a head's candidates in `count`, and lists them in any order while that is below
// `capacity`. The batch's views count from `first_view`.
[[nodiscard]] Status select_anchors(Shape shape, int first_view, int shift, const float* map,
                                    float floor, Anchor* anchors, std::uint32_t* count,
                                    std::uint32_t capacity, Stream stream);

}  // namespace faceveil::kernels::yunet::cuda
