#pragma once

#include "kernels/common/stream.hpp"

#include "kernels/seed_search/candidates.hpp"

namespace faceveil::kernels::seed_search::cuda {

// Queues the candidates from `begin` to before `end`: at least one, and at most 2^32. Both pointers
// are to device memory. `found` must hold kNoCandidate, and gets the number of a hit.
[[nodiscard]] Status search_seeds(const SeedSearch* search, std::uint64_t begin, std::uint64_t end,
                                  std::uint64_t* found, Stream stream);

}  // namespace faceveil::kernels::seed_search::cuda
