#pragma once

#include <cmath>
#include <opencv2/core.hpp>

namespace faceveil {

// For each of the `samples` that divide a rectangle of a picture: 255 if MaskShape::Ellipse hides
// it.
inline cv::Mat ellipse_mask(cv::Rect rect, cv::Size picture, cv::Size samples) {
  cv::Mat mask = cv::Mat::zeros(samples, CV_8U);
  for (int y = 0; y < samples.height; ++y) {
    // A sample that the ellipse touches is hidden.
    const double height =
        std::max(std::abs(2.0 * y + 1 - samples.height) - 1, 0.0) / samples.height;
    const bool at_edge = 2 * y < samples.height ? rect.y == 0 : rect.br().y == picture.height;
    const int spare =
        at_edge ? 0 : cvFloor(samples.width * (1 - std::sqrt(1 - height * height)) / 2);
    mask.row(y).colRange(rect.x == 0 ? 0 : spare,
                         samples.width - (rect.br().x == picture.width ? 0 : spare)) = 255;
  }
  return mask;
}

}  // namespace faceveil
