// Which ways a video's pictures are turned and stretched for the search. A camera may be mounted
// sideways or upside down, and a picture may be squeezed, with no tag that says so.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "pipeline/detect/face_search.hpp"

namespace faceveil {

// A detector bears half of the way from each of these to the next.
inline constexpr Pose kPoses[] = {{}, {90}, {-90}, {180}, {0, 2}, {0, 0.5F}};

// Stretching adds no detail, so a pose's finest view shrinks the other axis instead.
inline float finest_zoom(Pose pose, float zoom) { return zoom / std::max(pose.stretch, 1.0F); }

class PoseSchedule {
 public:
  // For every round: upright, and any other in which clear faces were seen of late.
  std::vector<Pose> usual() const;
  // Some of the others, in turn; or after try_all, all of them.
  std::vector<Pose> next_round();
  void try_all() { tries_all_ = true; }
  // Whether no clear face has been seen of late, in any pose.
  bool is_in_doubt() const;
  // The lean from the nearest usual pose, from 0 to 180 degrees.
  float lean(Pose pose) const;
  bool is_usual(Pose pose) const;

  // Takes each face once, in the pose that shows it best.
  void note(std::span<const Detection> faces);
  // For a still picture: the pose that most of these faces have becomes usual at once.
  void adopt_commonest(std::span<const Detection> faces);

 private:
  std::array<int, std::size(kPoses)> rounds_left_{};
  std::size_t round_ = 0;
  bool tries_all_ = true;
};

}  // namespace faceveil
