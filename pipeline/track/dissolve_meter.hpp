// Notices a cross-fade, in which one shot becomes another with no frame that differs much.
#pragma once

#include <deque>
#include <opencv2/core.hpp>

namespace faceveil {

class DissolveMeter {
 public:
  // Takes each frame's grey thumbnail. Once a part of a dissolve has passed, returns how many
  // frames ago the middle of that part was, and starts afresh. Otherwise 0.
  int next(const cv::Mat& thumbnail);
  void reset() { recent_.clear(); }

 private:
  std::deque<cv::Mat_<float>> recent_;  // the newest first
  int blending_ = 0;                    // frames in a row
};

}  // namespace faceveil
