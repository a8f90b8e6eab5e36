// What is shown in place of a face.
#pragma once

#include "faceveil/recording.hpp"
#include "faceveil/video.hpp"
#include "pipeline/picture/converter.hpp"

namespace faceveil {

// Masks each rectangle, in memory of the picture's own: a decoder or a detector may still use what
// it shares. The noise is the ciphertext of `sealed`, or pseudo-random without one.
void apply_mask(AVFrame& whole, const FrameInfo& info, Mask mask, SealedFrame* sealed);

// What Mask::Blur or Mask::Pixelate makes of a face's luma.
cv::Mat mask_from_cells(const cv::Mat& luma, Mask mask);

}  // namespace faceveil
