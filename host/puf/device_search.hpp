// A part of a seed search on one card.
#pragma once

#include "host/runtime/scheduler.hpp"
#include "kernels/seed_search/candidates.hpp"

namespace faceveil::host::puf {

struct DeviceSearch {
  // At least one candidate, and at most 2^32. `found` gets the number of a hit, or kNoCandidate.
  [[nodiscard]] Completion submit(const kernels::seed_search::SeedSearch& search,
                                  std::uint64_t begin, std::uint64_t end,
                                  std::uint64_t& found) const;

  Device& device;
};

SelfTest self_test();

}  // namespace faceveil::host::puf
