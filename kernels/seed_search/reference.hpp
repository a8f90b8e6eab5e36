#pragma once

#include <array>

#include "kernels/seed_search/candidates.hpp"

namespace faceveil::kernels::seed_search::reference {

// What the public key of that candidate would hold, to be compared with the target.
std::array<std::uint64_t, kSeedWords> hash_candidate(const SeedSearch& search,
                                                     std::uint64_t number);

std::uint64_t search_seeds(const SeedSearch& search, std::uint64_t begin, std::uint64_t end);

}  // namespace faceveil::kernels::seed_search::reference
