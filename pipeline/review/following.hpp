// Follows a reviewer's box through a recording.
#pragma once

#include "pipeline/detect/face_search.hpp"
#include "pipeline/review/footage.hpp"

namespace faceveil {

struct Following {
  const Outline& outline;
  std::function<Frame(std::uint64_t)> read;
  FaceSearch& search;
  // With these it stops where it should, and adds a margin. Without, it goes on to its goal.
  const TrackList* others = nullptr;
};

// The boxes from the frame of `start` towards `goal`, in that order.
std::vector<Region> follow_box(const Following& setup, const Region& start, std::uint64_t goal);

}  // namespace faceveil
