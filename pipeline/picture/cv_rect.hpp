// Between our rectangles and OpenCV's.
#pragma once

#include <opencv2/core/types.hpp>

#include "faceveil/packet.hpp"

namespace faceveil {

inline cv::Rect as_cv(const Rect& rect) {
  return cv::Rect_<std::uint32_t>(rect.x, rect.y, rect.width, rect.height);
}

inline Rect from_cv(const cv::Rect& rect) {
  const cv::Rect_<std::uint32_t> whole = rect;
  return {whole.x, whole.y, whole.width, whole.height};
}

}  // namespace faceveil
