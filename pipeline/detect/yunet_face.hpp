#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/detect/yunet/detector.hpp"
#include "pipeline/detect/box.hpp"

namespace faceveil {

inline Box box_of(const host::yunet::Face& face) {
  return box_around({face.x, face.y}, {face.width, face.height});
}

// Of the line from the mouth to the eyes, in degrees clockwise from upright.
inline float angle_of(const host::yunet::Face& face) {
  const auto& points = face.landmarks;
  const float right = points[0] + points[2] - points[6] - points[8];
  const float up = points[7] + points[9] - points[1] - points[3];
  return std::atan2(right, up) * 180 / std::numbers::pi_v<float>;
}

// From -1 for a profile that looks to the left, to 1, by where the nose is.
inline float facing_of(const host::yunet::Face& face) {
  return std::clamp(3 * (face.landmarks[4] - face.x) / face.width, -1.0F, 1.0F);
}

}  // namespace faceveil
