// From the best places to the best ids.
#pragma once

#include "host/gallery/comparisons.hpp"

namespace faceveil::host {

struct ScoredId {
  std::string id;
  int score;
};
// Each id once: the highest first, and among equals the id whose bytes come first.
using Ranking = std::vector<ScoredId>;

// Adds `more`, and keeps the best `top`.
void merge(Ranking& ranking, Ranking more, std::size_t top);

// `best_places(lists, most)` gives the best `most` places of each of those lists, as a Scorer does.
using BestPlaces =
    std::function<std::vector<std::vector<Hit>>(std::span<const std::size_t>, std::size_t)>;
std::vector<Ranking> rank_ids(std::size_t lists, std::size_t top, const BestPlaces& best_places,
                              const std::function<std::string(std::uint64_t place)>& id_at);

}  // namespace faceveil::host
