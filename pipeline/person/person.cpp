#include "faceveil/person.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/base/sha256.hpp"
#include "pipeline/person/track_matcher.hpp"
#include "pipeline/photo/recogniser.hpp"

namespace faceveil {

Person::Person(std::vector<std::filesystem::path> photos, const PhotoOptions& options,
               std::optional<double> threshold, int threads)
    : photos_(std::move(photos)) {
  if (photos_.empty()) throw UsageError("a person needs a photo");
  if (threshold && (std::isnan(*threshold) || *threshold <= 0 || *threshold >= 1)) {
    throw UsageError("`similarity` is a cosine, above 0 and below 1");
  }
  recogniser_ = std::make_unique<Recogniser>(options, threads, std::nullopt);
  if (!threshold) threshold = recogniser_->network().preprocessing().cautious_similarity();
  if (!threshold) {
    throw UsageError(fmt::format(
        "give `similarity`: the cosine that two different people hardly ever reach under {}",
        recogniser_->network().model().name));
  }
  threshold_ = *threshold;
  for (const std::filesystem::path& photo : photos_) {
    std::vector<float> embedding = recogniser_->embed(photo);
    // A wrong photo among the right ones would uncover a second person.
    if (!embeddings_.empty() && similarity(embedding) < TrackMatcher::doubtful_from(threshold_)) {
      throw Error(
          fmt::format("{} does not seem to show the person in {} (similarity {:.2f}); "
                      "leave it out, or lower `similarity`",
                      photo.string(), photos_.front().string(), similarity(embedding)));
    }
    embeddings_.push_back(std::move(embedding));
  }
}

Person::~Person() = default;

std::string Person::fingerprint() const {
  std::string all = fmt::format("{} {}", recogniser_->network().model().name, threshold_);
  for (const std::filesystem::path& photo : photos_) all += host::sha256_of_file(photo);
  return host::sha256(all);
}

double Person::similarity(std::span<const float> embedding) const {
  double best = -1;
  for (const std::vector<float>& photo : embeddings_)
    best = std::max(best, cosine(photo, embedding));
  return best;
}

}  // namespace faceveil
