// One stage of a cascade, on vectors of windows.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_HAAR_STAGE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_HAAR_STAGE_INL
#undef FACEVEIL_SIMD_HAAR_STAGE_INL
#else
#define FACEVEIL_SIMD_HAAR_STAGE_INL
#endif

#include <array>

#include "kernels/haar/simd_program.hpp"
#include "kernels/haar/simd_tile-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::haar::simd::HWY_NAMESPACE {

// A vector has a window in each 16-bit lane. What needs 32 bits is a pair of vectors, one for the
// even windows and one for the odd.
inline constexpr int kWindows = 2 * kLanes;
inline constexpr std::uint64_t kAllWindows = (std::uint64_t{1} << kWindows) - 1;
static_assert(kPitch - kTileColumns >= kWindows, "a vector may start at any window");

template <class Vector>
struct Pair {
  Vector even, odd;
};

HWY_INLINE Pair<F32> load_pair(const float* values) {
  const F32 lower = hn::LoadU(kF32, values), upper = hn::LoadU(kF32, values + kLanes);
  return {hn::ConcatEven(kF32, upper, lower), hn::ConcatOdd(kF32, upper, lower)};
}

template <class D, class Mask>
HWY_INLINE std::uint32_t bits_of(D d, Mask mask) {
  std::uint32_t bits[2] = {};
  hn::StoreMaskBits(d, mask, reinterpret_cast<std::uint8_t*>(bits));
  return bits[0];
}

// The votes of a vector of windows, part of the way through a stage.
struct StageSum {
  HWY_INLINE void compare(const Test& test, const Pair<I32>& value) {
    const auto choose = [&](I32 number, F32 spread, I32 before) HWY_ATTR {
      const auto fires = hn::ConvertTo(kF32, number) < hn::Set(kF32, test.threshold) * spread;
      return hn::IfThenElse(hn::RebindMask(kI32, fires), hn::Set(kI32, test.vote), before);
    };
    vote = {choose(value.even, contrast.even, vote.even),
            choose(value.odd, contrast.odd, vote.odd)};
  }

  HWY_INLINE void compare(const Test& test, U16 value) {
    const I32 both = hn::BitCast(kI32, value);
    compare(test, Pair<I32>{hn::ShiftLeft<16>(both), both & hn::Set(kI32, -65536)});
  }

  HWY_INLINE void end_tree() {
    total = {total.even + vote.even, total.odd + vote.odd};
    vote = {hn::Zero(kI32), hn::Zero(kI32)};
  }

  HWY_INLINE std::uint32_t passed(std::int32_t threshold) const {
    const auto failed = [&](I32 votes) HWY_ATTR {
      return hn::BitCast(kU16, hn::VecFromMask(kI32, votes < hn::Set(kI32, threshold)));
    };
    return bits_of(kU16, hn::OddEven(failed(total.odd), failed(total.even)) == hn::Zero(kU16));
  }

  Pair<F32> contrast;
  Pair<I32> total, vote;
};

HWY_INLINE U16 corner(const Test& test, const std::uint16_t* sums, int i) {
  return hn::LoadU(kU16, sums + test.offsets[i]);
}

HWY_INLINE U16 box(const Test& test, const std::uint16_t* sums, int i) {
  return corner(test, sums, i) + corner(test, sums, i + 1) - corner(test, sums, i + 2) -
         corner(test, sums, i + 3);
}

HWY_INLINE U16 weighted_box(const Test& test, const std::uint16_t* sums, int rect) {
  return hn::Set(kU16, test.weights[rect]) * box(test, sums, 4 * rect);
}

HWY_INLINE Pair<I32> add_pieces(const Test* piece, const Test* last, const std::uint16_t* sums) {
  Pair<I32> value = {hn::Zero(kI32), hn::Zero(kI32)};
  for (; piece <= last; ++piece) {
    const auto both = hn::BitCast(kU32, box(*piece, sums, 0));
    const I32 weight = hn::Set(kI32, piece->weights[0]);
    value.even += weight * hn::BitCast(kI32, both & hn::Set(kU32, 0xffff));
    value.odd += weight * hn::BitCast(kI32, hn::ShiftRight<16>(both));
  }
  return value;
}

// For each of Count vectors of windows, the lanes that pass. Several at once share the work of
// reading a test.
template <int Count>
HWY_INLINE std::array<std::uint32_t, Count> run_stage(const Program::Stage& stage,
                                                      const std::uint16_t* const (&sums)[Count],
                                                      const float* const (&contrasts)[Count]) {
  const Pair<I32> zero = {hn::Zero(kI32), hn::Zero(kI32)};
  StageSum tallies[Count]{};
  for (int v = 0; v < Count; ++v) tallies[v] = {load_pair(contrasts[v]), zero, zero};
  const Test* const end = stage.tests.data() + stage.tests.size();
  for (const Test* test = stage.tests.data(); test != end; ++test) {
    if (test->form == Form::Six) {
      for (int v = 0; v < Count; ++v) {
        const U16 middle = corner(*test, sums[v], 4) - corner(*test, sums[v], 5);
        tallies[v].compare(*test, box(*test, sums[v], 0) + middle + middle);
      }
    } else if (test->form == Form::Eight) {
      for (int v = 0; v < Count; ++v) {
        tallies[v].compare(*test, box(*test, sums[v], 0) + weighted_box(*test, sums[v], 1));
      }
    } else if (test->form == Form::Twelve) {
      for (int v = 0; v < Count; ++v) {
        tallies[v].compare(*test, weighted_box(*test, sums[v], 0) +
                                      weighted_box(*test, sums[v], 1) +
                                      weighted_box(*test, sums[v], 2));
      }
    } else {
      const Test* first = test;
      while (test->form == Form::Piece) ++test;
#pragma GCC unroll 4
      for (int v = 0; v < Count; ++v) tallies[v].compare(*test, add_pieces(first, test, sums[v]));
    }
    if (test->ends_tree) {
      for (StageSum& tally : tallies) tally.end_tree();
    }
  }
  std::array<std::uint32_t, Count> passed;
  for (int v = 0; v < Count; ++v) passed[v] = tallies[v].passed(stage.threshold);
  return passed;
}

}  // namespace faceveil::kernels::haar::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
