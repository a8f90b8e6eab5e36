// What is shown in place of a face.
#pragma once

#include "faceveil/recording.hpp"
#include "faceveil/video.hpp"
#include "pipeline/picture/converter.hpp"

namespace faceveil {

// Any mask but the noise, over each of the frame's rectangles.
void paint_mask(AVFrame& picture, const FrameInfo& info, Mask mask);

void paint_noise(AVFrame& picture, SealedFrame& sealed);

// What Mask::Blur or Mask::Pixelate makes of a face's luma.
cv::Mat mask_from_cells(const cv::Mat& luma, Mask mask);

}  // namespace faceveil
