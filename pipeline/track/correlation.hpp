// Template matching by zero-mean normalised cross-correlation.
#pragma once

#include <opencv2/core.hpp>

namespace faceveil {

// For each place of a patch within an area, both of bytes; 0 where either is flat. The sums are
// exact, and for a small patch several times as fast as cv::matchTemplate's Fourier transforms.
cv::Mat_<float> correlations(const cv::Mat_<uchar>& area, const cv::Mat_<uchar>& patch);

}  // namespace faceveil
