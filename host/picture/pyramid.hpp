// What detectors read of a frame on a card: its Y, U and V in bytes, halved again and again.
#pragma once

#include <array>
#include <optional>

#include "host/picture/surface.hpp"

namespace faceveil::host::picture {

using kernels::picture::SurveyPoint;

// How a dark or noisy picture is made easier to search.
struct Enhancement {
  kernels::picture::Smoothing smoothing;
  std::array<std::array<std::uint8_t, 256>, 2> tones;  // for Y, and for U and V
};

// Calls queue their work, and throw DeviceError. For one thread at a time.
class Pyramid {
 public:
  // Its rows have no padding. A level is half the one below, less an odd last row or column.
  struct Level {
    std::ptrdiff_t offset;
    int width, height;
  };
  struct Window {
    int plane, level;
    Rect rect;
  };

  Pyramid(Timeline& timeline, const Surface& surface);
  // The sides must be at least 8.
  Pyramid enhanced(const Enhancement& enhancement) const;

  Timeline& timeline() const { return *timeline_; }
  const std::uint8_t* memory() const { return memory_.get(); }
  // Where it lies, or will.
  Level level(int plane, int level) const;
  // Makes the levels up to that one.
  void build(int last);

  // The windows' bytes, one after another. With `survey`, SurveyPoint::kCount of those come first.
  Download fetch(std::span<const Window> windows, bool survey = false);

 private:
  Pyramid(Timeline& timeline, int width, int height);

  Timeline* timeline_;
  int width_, height_, built_ = 0;
  Timeline::Block memory_;
};

}  // namespace faceveil::host::picture
