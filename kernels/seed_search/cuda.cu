// The search for a seed. A thread works out its first candidate from its number, and steps on from
// there. The search lies in device memory: as an argument it would pass through buffers of the
// driver's, which nobody wipes.
#include "kernels/common/keccak.cuh"
#include "kernels/seed_search/cuda.hpp"

namespace faceveil::kernels::seed_search::cuda {
namespace {

constexpr int kThreads = 128;
// Enough to hide the cost of the first, and few enough that a hit soon stops the others.
constexpr int kCandidatesPerThread = 8;

__constant__ const Binomials kDeviceBinomials = binomials();

__device__ __forceinline__ bool gives_target(const SeedSearch& search, const Flips& flips) {
  constexpr int kPrefix = SeedSearch::kPrefixWords;
  std::uint64_t state[25] = {};
#pragma unroll
  for (int i = 0; i < kPrefix; ++i) state[i] = search.prefix[i];
#pragma unroll
  for (int i = 0; i < kSeedWords; ++i) state[kPrefix + i] = search.enrolled[i] ^ flips.word[i];
  state[kShakeRateWords - 1] = kShakePadStart | kShakePadEnd;
  keccak(state);

  state[kSeedWords] = search.suffix;
#pragma unroll
  for (int i = kSeedWords + 1; i < 25; ++i) {
    const bool may_end =
        i + 1 == kSha3x512RateWords || i + 1 == kShakeRateWords || i + 1 == kShake128RateWords;
    state[i] = may_end && i + 1 == search.rate_words ? kShakePadEnd : 0;
  }
  keccak(state);

  std::uint64_t difference = 0;
#pragma unroll
  for (int i = 0; i < kSeedWords; ++i) difference |= state[i] ^ search.target[i];
  return difference == 0;
}

__global__ void __launch_bounds__(kThreads)
    search_kernel(const SeedSearch* search, std::uint64_t begin, std::uint64_t end,
                  std::uint64_t* found) {
  // Only one candidate can hit, short of a collision in Keccak, so a plain store will do.
  volatile std::uint64_t& hit = *found;
  std::uint64_t number =
      begin + std::uint64_t{blockIdx.x * kThreads + threadIdx.x} * kCandidatesPerThread;
  if (number >= end || hit != kNoCandidate) return;
  Flips flips = Flips::of(number, search->cells, kDeviceBinomials);
  end = min(end, number + kCandidatesPerThread);
#pragma unroll 1
  for (; number < end; ++number, flips.advance(search->cells)) {
    if (gives_target(*search, flips)) hit = number;
  }
}

}  // namespace

Status search_seeds(const SeedSearch* search, std::uint64_t begin, std::uint64_t end,
                    std::uint64_t* found, Stream stream) {
  constexpr int kPerBlock = kThreads * kCandidatesPerThread;
  const auto blocks = static_cast<unsigned>((end - begin + kPerBlock - 1) / kPerBlock);
  return launch(&search_kernel, blocks, kThreads, stream, search, begin, end, found);
}

}  // namespace faceveil::kernels::seed_search::cuda
