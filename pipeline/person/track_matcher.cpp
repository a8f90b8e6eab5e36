#include "pipeline/person/track_matcher.hpp"

#include <algorithm>

namespace faceveil {

void TrackMatcher::add(const Compared& face, std::vector<float> embedding) {
  if (!open_.empty() && cosine(latest_, embedding) < threshold_) close();
  open_.push_back(face);
  latest_ = std::move(embedding);
}

std::vector<TrackMatcher::Stretch> TrackMatcher::finish() && {
  close();
  return std::move(accepted_);
}

void TrackMatcher::close() {
  std::vector<Compared> faces = std::exchange(open_, {});
  const auto matches = [&](const Compared& face) { return face.similarity >= threshold_; };
  // A look-alike who reaches the threshold now and then is below it most of the time.
  std::size_t frames = 0;
  for (const Compared& face : faces) frames += face.weight;
  const std::size_t count = std::ranges::count_if(faces, matches);
  const std::size_t certain = std::ranges::count_if(
      faces, [&](const Compared& face) { return face.similarity >= (1 + threshold_) / 2; });
  if (2 * count <= frames && certain < kMinMatches) return;

  while (!matches(faces.back())) faces.pop_back();
  faces.erase(faces.begin(), std::ranges::find_if(faces, matches));
  std::erase_if(faces,
                [&](const Compared& face) { return face.similarity < doubtful_from(threshold_); });
  accepted_.push_back({std::move(faces), count});
}

}  // namespace faceveil
