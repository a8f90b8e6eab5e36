#include "pipeline/detect/pose_schedule.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace faceveil {
namespace {

// A camera stays as it is mounted, while people come and go. Each clear sighting earns some rounds.
constexpr int kRoundsPerSighting = 3, kFewestRounds = 8, kMostRounds = 300;

float angle_between(Pose a, Pose b) { return std::abs(std::remainder(a.angle - b.angle, 360.0F)); }

bool has_pose(const Detection& face, Pose pose) {
  return face.pose.stretch == pose.stretch && angle_between(face.pose, pose) <= 35;
}

}  // namespace

std::vector<Pose> PoseSchedule::usual() const {
  std::vector<Pose> poses;
  for (std::size_t i = 0; i < std::size(kPoses); ++i) {
    if (i == 0 || rounds_left_[i] >= kFewestRounds) poses.push_back(kPoses[i]);
  }
  return poses;
}

std::vector<Pose> PoseSchedule::next_round() {
  for (int& left : rounds_left_) left = std::max(left - 1, 0);
  const bool all = std::exchange(tries_all_, false), in_doubt = is_in_doubt();
  ++round_;
  std::vector<Pose> poses;
  for (std::size_t i = 1; i < std::size(kPoses); ++i) {
    // In doubt, each turn must come round while the frames since its last one are still held.
    const bool is_due = !in_doubt ? round_ % 5 == i - 1
                        : i <= 3  ? round_ % 3 == i - 1
                                  : round_ % 4 == i % 4 * 2;
    if ((all || is_due) && rounds_left_[i] < kFewestRounds) poses.push_back(kPoses[i]);
  }
  return poses;
}

bool PoseSchedule::is_in_doubt() const { return std::ranges::max(rounds_left_) < kFewestRounds; }

float PoseSchedule::lean(Pose pose) const {
  float least = 180;
  for (const Pose& known : usual()) least = std::min(least, angle_between(pose, known));
  return least;
}

bool PoseSchedule::is_usual(Pose pose) const {
  return std::ranges::any_of(usual(), [&](Pose known) {
    return known.stretch == pose.stretch && angle_between(known, pose) <= 60;
  });
}

void PoseSchedule::adopt_commonest(std::span<const Detection> faces) {
  const Pose* commonest = std::ranges::max_element(kPoses, {}, [&](Pose pose) {
    return std::ranges::count_if(faces,
                                 [&](const Detection& face) { return has_pose(face, pose); });
  });
  rounds_left_[commonest - kPoses] = kMostRounds;
}

void PoseSchedule::note(std::span<const Detection> faces) {
  for (std::size_t i = 0; i < std::size(kPoses); ++i) {
    const auto is_clear = [&](const Detection& face) {
      return face.confidence >= 1 && has_pose(face, kPoses[i]);
    };
    if (std::ranges::any_of(faces, is_clear)) {
      rounds_left_[i] = std::min(rounds_left_[i] + kRoundsPerSighting, kMostRounds);
    }
  }
}

}  // namespace faceveil
