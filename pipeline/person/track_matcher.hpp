// Decides which faces of one track are a person's. A track follows a place in the picture, and can
// pass from one person to another, so it is judged in stretches that each show one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "pipeline/restore/face_key.hpp"

namespace faceveil {

// Of two vectors of length 1.
inline double cosine(std::span<const float> one, std::span<const float> other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

class TrackMatcher {
 public:
  struct Compared {
    FaceKey face;
    double similarity = 0;   // to the person
    std::size_t weight = 1;  // the frames that it stands for: its own, and those skipped before it
    std::vector<FaceKey> under;  // the other rectangles that lie over it
  };

  struct Stretch {
    std::vector<Compared> faces;  // to restore
    std::size_t matches = 0;      // of them, at the threshold or above
  };

  // It takes so many frames for a match to be more than chance.
  static constexpr std::size_t kMinMatches = 3;

  explicit TrackMatcher(double threshold) : threshold_(threshold) {}

  // Below the threshold but not below this, a face is restored only between faces that match.
  static double doubtful_from(double threshold) { return 0.85 * threshold; }

  // In the order of the frames. A face that does not match the one before it starts a stretch.
  void add(const Compared& face, std::vector<float> embedding);

  // The stretches in which more than half of the frames match, or a few come halfway from the
  // threshold to 1.
  std::vector<Stretch> finish() &&;

 private:
  void close();

  double threshold_;
  std::vector<Compared> open_;
  std::vector<float> latest_;
  std::vector<Stretch> accepted_;
};

}  // namespace faceveil
