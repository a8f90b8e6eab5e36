#include "pipeline/detect/face_search.hpp"

#include <algorithm>
#include <tuple>

namespace faceveil {

std::vector<Detection> distinct(std::vector<Detection> detections) {
  std::ranges::sort(detections, {}, [](const Detection& detection) {
    return std::tuple(-detection.confidence, detection.box.x, detection.box.y);
  });
  std::vector<Detection> kept;
  for (const Detection& next : detections) {
    // A box never yields to a much smaller one inside it, which may be only part of a close-up.
    const auto repeats = [&](const Detection& better) {
      return overlap(next.box, better.box) > 0.4F || share_inside(next.box, better.box) > 0.8F;
    };
    if (std::ranges::none_of(kept, repeats)) kept.push_back(next);
  }
  return kept;
}

}  // namespace faceveil
