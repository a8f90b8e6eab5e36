#include "pipeline/detect/pose_schedule.hpp"

#include <algorithm>
#include <cmath>

namespace faceveil {
namespace {

// A camera stays as it is mounted, while people come and go. Each clear sighting earns some rounds.
constexpr int kRoundsPerSighting = 3, kFewestRounds = 8, kMostRounds = 300;

float angle_between(Pose a, Pose b) { return std::abs(std::remainder(a.angle - b.angle, 360.0F)); }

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
  const std::span others = std::span(kPoses).subspan(1);
  if (round_++ == 0) return {others.begin(), others.end()};
  const std::size_t turn = 1 + round_ % others.size();
  return rounds_left_[turn] >= kFewestRounds ? std::vector<Pose>() : std::vector{kPoses[turn]};
}

bool PoseSchedule::is_in_doubt() const { return std::ranges::max(rounds_left_) < kFewestRounds; }

float PoseSchedule::lean(Pose pose) const {
  float least = 180;
  for (const Pose& known : usual()) least = std::min(least, angle_between(pose, known));
  return least;
}

void PoseSchedule::note(std::span<const Detection> faces) {
  for (std::size_t i = 0; i < std::size(kPoses); ++i) {
    const auto is_clear = [&](const Detection& face) {
      return face.confidence >= 1 && face.pose.stretch == kPoses[i].stretch &&
             angle_between(face.pose, kPoses[i]) <= 35;
    };
    if (std::ranges::any_of(faces, is_clear)) {
      rounds_left_[i] = std::min(rounds_left_[i] + kRoundsPerSighting, kMostRounds);
    }
  }
}

}  // namespace faceveil
