// Shows an observer the concealed picture, at a size and a rate that cost little.
#pragma once

#include <chrono>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

class Previewer {
 public:
  explicit Previewer(const Observer& observer) : observer_(observer) {}

  void show(const Frame& masked) {
    const Clock::time_point now = Clock::now();
    if (!observer_.preview || now - shown_ < kShortestInterval) return;
    shown_ = now;
    const av::Picture picture =
        thumbnail(*masked.picture, masked.orientation, kBounds, false, converter_);
    const Size size = size_of(*picture);
    pixels_.resize(std::size_t{3} * size.width * size.height);
    av_image_copy_plane(pixels_.data(), 3 * picture->width, picture->data[0], picture->linesize[0],
                        3 * picture->width, picture->height);
    observer_.preview({size.width, size.height, pixels_});
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kShortestInterval{25};
  static constexpr Size kBounds = {960, 720};

  const Observer& observer_;
  Converter converter_;
  std::vector<std::uint8_t> pixels_;
  Clock::time_point shown_;
};

}  // namespace faceveil
