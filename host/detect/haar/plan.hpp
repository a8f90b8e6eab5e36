// From searches to the levels that a back end scans, and from its hits back to boxes.
#pragma once

#include <span>
#include <vector>

#include "host/detect/haar/search.hpp"

namespace faceveil::host::haar {

// One level of one search, with the cascades that fit it and are wanted at its scale.
struct Pass {
  std::size_t search;
  Picture picture;
  float scale;
  kernels::haar::Level level;
  int rows;                   // of windows, for the cascade that has most
  std::vector<int> cascades;  // by their place in the set
  std::vector<int> slots;     // the same, by their place in the search
};

// For each pass, its hits in any order.
using PassHits = std::vector<std::vector<kernels::haar::Hit>>;

// By search, then by scale. Throws UsageError for a search that is out of range.
std::vector<Pass> plan(std::span<const Search> searches,
                       std::span<const kernels::haar::Cascade> cascades);

std::vector<Hits> to_boxes(std::span<const Search> searches,
                           std::span<const kernels::haar::Cascade> cascades,
                           std::span<const Pass> passes, PassHits hits);

}  // namespace faceveil::host::haar
