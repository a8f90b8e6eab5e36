// Runs a seed search on an engine's threads or GPUs.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "faceveil/engine.hpp"
#include "host/puf/device_search.hpp"
#include "kernels/common/secret.hpp"
#include "kernels/seed_search/candidates.hpp"

namespace faceveil::host::puf {

using SecretSearch = kernels::Wiped<kernels::seed_search::SeedSearch>;

// Candidates, by their numbers.
struct Range {
  std::uint64_t begin, end;
  std::uint64_t size() const { return end - begin; }
};

// Every candidate with at most so many flips, fewest first. Each distance starts at a random place
// and wraps round, or the time of a search would tell which cells flipped; and since cells flip
// far more often one way than the other, what they hold.
std::vector<Range> by_growing_distance(int most_flips,
                                       int cells = kernels::seed_search::kSeedCells);

struct SearchLimits {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  // Told how many candidates have been tried, by one thread at a time.
  std::function<void(std::uint64_t)> progress;
};

struct SearchResult {
  std::optional<std::uint64_t> found;
  std::uint64_t tried = 0;  // in whole chunks; without a hit, all unless the time ran out
};

class Searcher {
 public:
  explicit Searcher(Engine& engine);

  // Takes the ranges in order, until a hit or the deadline. If a GPU fails the CPU goes on from
  // there, unless CUDA was asked for.
  SearchResult run(const kernels::seed_search::SeedSearch& search, std::span<const Range> ranges,
                   const SearchLimits& limits = {}) const;

 private:
  Engine::Impl& engine_;
  Offload<DeviceSearch> on_gpus_;
};

}  // namespace faceveil::host::puf
