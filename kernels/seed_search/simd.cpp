// The search for a seed, with a candidate in each 64-bit lane.
#include "kernels/seed_search/reference.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/seed_search/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/common/keccak-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::seed_search::simd::HWY_NAMESPACE {
namespace {

using namespace kernels::simd::HWY_NAMESPACE;

// AVX-512 has 32 registers. With 16, unrolling takes longer.
constexpr bool kUnrolled = kHashLanes == 8;

// A bit for each lane whose candidate gives the target.
HWY_INLINE unsigned try_lanes(const SeedSearch& search, const std::uint64_t (*flips)[kHashLanes]) {
  constexpr int kPrefix = SeedSearch::kPrefixWords;
  static_assert(kPrefix + kSeedWords == kShakeRateWords - 1, "the padding shares a word");
  U64 state[25];
  for (int i = 0; i < kPrefix; ++i) state[i] = hn::Set(kU64, search.prefix[i]);
  for (int i = 0; i < kSeedWords; ++i) {
    state[kPrefix + i] = hn::Set(kU64, search.enrolled[i]) ^ hn::LoadU(kU64, flips[i]);
  }
  state[kShakeRateWords - 1] = hn::Set(kU64, kShakePadStart | kShakePadEnd);
  FACEVEIL_UNROLL
  for (int i = kShakeRateWords; i < 25; ++i) state[i] = hn::Zero(kU64);
  keccak<kUnrolled>(state);

  state[kSeedWords] = hn::Set(kU64, search.suffix);
  FACEVEIL_UNROLL
  for (int i = kSeedWords + 1; i < 25; ++i) state[i] = hn::Zero(kU64);
  state[search.rate_words - 1] = hn::Set(kU64, kShakePadEnd);
  keccak<kUnrolled>(state);

  U64 difference = hn::Zero(kU64);
  for (int i = 0; i < kSeedWords; ++i) difference |= state[i] ^ hn::Set(kU64, search.target[i]);
  std::uint8_t hits[8] = {};
  hn::StoreMaskBits(kU64, hn::Eq(difference, hn::Zero(kU64)), hits);
  declassify(hits, 1);  // the search ends at a hit, as its time shows
  return hits[0];
}

HWY_NOINLINE HWY_FLATTEN std::uint64_t first_hit(const SeedSearch& search, std::uint64_t begin,
                                                 std::uint64_t end) {
  Flips flips = Flips::of(begin, search.cells);
  for (std::uint64_t first = begin; first < end; first += kHashLanes) {
    std::uint64_t lanes[kSeedWords][kHashLanes];
    for (int lane = 0; lane < kHashLanes; ++lane, flips.advance(search.cells)) {
      for (int i = 0; i < kSeedWords; ++i) lanes[i][lane] = flips.word[i];
    }
    const unsigned hits = try_lanes(search, lanes);
    if (hits != 0 && first + std::countr_zero(hits) < end) return first + std::countr_zero(hits);
  }
  return kNoCandidate;
}

}  // namespace

std::uint64_t search_seeds(const SeedSearch& search, std::uint64_t begin, std::uint64_t end) {
  if (begin >= end) return kNoCandidate;
  const std::uint64_t found = first_hit(search, begin, end);
  wipe_stack();
  return found;
}

}  // namespace faceveil::kernels::seed_search::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace faceveil::kernels::seed_search {

std::uint64_t search_on_cpu(InstructionSet set, const SeedSearch& search, std::uint64_t begin,
                            std::uint64_t end) {
  using namespace simd;
  return FACEVEIL_DISPATCH(set, search_seeds)(search, begin, end);
}

}  // namespace faceveil::kernels::seed_search
#endif
