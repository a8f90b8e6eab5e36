#include "kernels/seed_search/cuda.hpp"

namespace faceveil::kernels::seed_search::cuda {

Status search_seeds(const SeedSearch*, std::uint64_t, std::uint64_t, std::uint64_t*, Stream) {
  return kNoCuda;
}

}  // namespace faceveil::kernels::seed_search::cuda
