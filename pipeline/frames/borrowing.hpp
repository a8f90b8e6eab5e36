// Between a caller's frames and our pictures.
#pragma once

#include "faceveil/frames.hpp"
#include "pipeline/card/card.hpp"

namespace faceveil {

ColourMatrix matrix_of(const AVFrame& picture);

// A copy. Throws Error for a shape past the limits.
av::Picture to_picture(FrameShape shape, std::span<const std::uint8_t> pixels);

// Both throw UsageError for a surface that cannot be, and open the frame's card.
av::Picture copy_of(const VideoFrame& frame, Card& card);
// What is pasted into this goes into the frame itself, at the latest by `give_back`.
av::Picture borrow(const VideoFrame& frame, Card& card);
// Returns once the frame has the picture's pixels in those rectangles.
void give_back(const AVFrame& picture, std::span<const Rect> changed, const VideoFrame& frame,
               Card& card);

// Calls `work`, and says so if a card's failure ends it.
template <class Work>
auto with_frames_at_stake(Work work) {
  const host::cuda::KeptSelection callers_device;
  try {
    return work();
  } catch (const host::DeviceError& error) {
    throw Error(std::string("the GPU failed, and the frames lie on it: ") + error.what());
  }
}

}  // namespace faceveil
