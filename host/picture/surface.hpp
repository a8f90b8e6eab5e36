// Gathers, masks and pastes the rectangles of a surface, on the CPU or on a card. A rectangle lies
// inside its surface, and starts on a whole sample of colour.
#pragma once

#include <span>
#include <vector>

#include "faceveil/packet.hpp"
#include "faceveil/surface.hpp"
#include "host/runtime/timeline.hpp"
#include "kernels/common/instruction_set.hpp"
#include "kernels/picture/jobs.hpp"

namespace faceveil::host::picture {

constexpr bool is_deep(PixelLayout layout) {
  return layout == PixelLayout::I420Deep || layout == PixelLayout::P010;
}
constexpr bool is_rgb(PixelLayout layout) {
  return layout == PixelLayout::Rgb || layout == PixelLayout::Bgr;
}
// The layout in which faces are sealed, and the one that NVENC takes.
constexpr PixelLayout planar(PixelLayout layout) {
  return is_rgb(layout) ? layout : is_deep(layout) ? PixelLayout::I420Deep : PixelLayout::I420;
}
constexpr PixelLayout semi_planar(PixelLayout layout) {
  return is_deep(layout) ? PixelLayout::P010 : PixelLayout::Nv12;
}

inline Rect whole(const Surface& surface) { return {0, 0, surface.width, surface.height}; }
Surface part(const Surface& surface, Rect rect);

// Both have one size, and one kind of colour. Only `from` may be the deeper.
void convert(kernels::InstructionSet cpu, const Surface& from, const Surface& to);
void blacken(kernels::InstructionSet cpu, const Surface& surface, Rect rect, bool full_range);

// The rest queues its work, and throws DeviceError.

// In a timeline's own memory, laid out as NVENC needs it.
struct OwnSurface : Surface {
  OwnSurface(Timeline& timeline, PixelLayout pixel_layout, std::uint32_t columns,
             std::uint32_t lines);

  Timeline::Block memory;
};

// As above, but RGB may also become YUV.
void convert(StreamLease& lease, const Surface& from, const Surface& to);
void convert(Timeline& timeline, const Surface& from, const Surface& to);
void blacken(Timeline& timeline, const Surface& surface, std::span<const Rect> rects,
             bool full_range);

// Rectangles on their way from a card.
class Gathering {
 public:
  Gathering(Timeline& timeline, const Surface& surface, std::vector<Rect> rects);

  const std::vector<Rect>& rects() const { return rects_; }
  // Waits, and writes each to its place in a surface of the host.
  void deliver(kernels::InstructionSet cpu, const Surface& to) const;

 private:
  PixelLayout layout_;
  std::vector<Rect> rects_;
  Download download_;
};

// The other way, from the same places in `from`, which is not needed after the call.
void paste(Timeline& timeline, kernels::InstructionSet cpu, const Surface& from, const Surface& to,
           std::span<const Rect> rects);

// Of these kernels and a Pyramid's.
SelfTest self_test(Scheduler& scheduler);

}  // namespace faceveil::host::picture
