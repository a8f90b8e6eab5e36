// The NTT in two passes down the columns, with a transposition between them. No butterfly crosses
// lanes, so the code is the same at any vector width.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_NTT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_NTT_INL
#undef FACEVEIL_SIMD_NTT_INL
#else
#define FACEVEIL_SIMD_NTT_INL
#endif

#include "kernels/newhope/simd_arithmetic-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

// Layers First to First + Count - 1 of a pass, on one strip, 2^Count rows at a time in registers.
template <Plan P, int First, int Count>
HWY_INLINE void layers(std::int16_t* HWY_RESTRICT poly, const Factors* HWY_RESTRICT twiddles,
                       int column) {
  constexpr bool kForward = P.transform == Transform::Forward;
  constexpr bool kEndsPass = kForward ? First + Count == log2(P.rows) : First == 0;
  constexpr int kHeld = 1 << Count;
  constexpr int kStride = P.rows >> (First + Count);

  FACEVEIL_UNROLL
  for (int part = 0; part < P.rows / kHeld; ++part) {
    const int top = part / kStride * kStride * kHeld + part % kStride;
    I16 v[kHeld];
    FACEVEIL_UNROLL
    for (int i = 0; i < kHeld; ++i) {
      v[i] = hn::Load(kI16, poly + (top + i * kStride) * kColumns + column);
    }

    FACEVEIL_UNROLL
    for (int step = 0; step < Count; ++step) {
      const int layer = First + (kForward ? step : Count - 1 - step);
      const int distance = kHeld >> (layer - First + 1);
      FACEVEIL_UNROLL
      for (int i = 0; i < kHeld; ++i) {
        if ((P.before_layer[layer] >> (top + i * kStride)) & 1) v[i] = reduce(v[i]);
      }
      FACEVEIL_UNROLL
      for (int i = 0; i < kHeld; ++i) {
        if ((i & distance) != 0) continue;
        const Factors& w = twiddles[(P.rows + top + i * kStride) / (P.rows >> layer)];
        const I16 x = v[i];
        const I16 y = kForward ? multiply(v[i + distance], w, column) : v[i + distance];
        v[i] = x + y;
        v[i + distance] = kForward ? x - y : multiply(x - y, w, column);
      }
    }

    FACEVEIL_UNROLL
    for (int i = 0; i < kHeld; ++i) {
      const int row = top + i * kStride;
      if (kEndsPass && ((P.at_end >> row) & 1)) v[i] = reduce(v[i]);
      hn::Store(v[i], kI16, poly + row * kColumns + column);
    }
  }
}

template <Plan P>
HWY_NOINLINE void pass(std::int16_t* HWY_RESTRICT poly, const Factors* HWY_RESTRICT twiddles) {
  constexpr int kRest = log2(P.rows) - 3;
  for (int column = 0; column < kColumns; column += kLanes) {
    if constexpr (P.transform == Transform::Forward) {
      layers<P, 0, kRest>(poly, twiddles, column);
      layers<P, kRest, 3>(poly, twiddles, column);
    } else {
      layers<P, kRest, 3>(poly, twiddles, column);
      layers<P, 0, kRest>(poly, twiddles, column);
    }
  }
}

// Fills each 128-bit block of a vector with eight coefficients, from rows that lie eight apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::int16_t* from) {
  if constexpr (hn::MaxLanes(D()) == 8) {
    return hn::Load(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + hn::MaxLanes(half) * kColumns),
                       load_blocks(half, from));
  }
}

// One of the three rounds that transpose 8×8 coefficients within each 128-bit block.
template <int Distance, class D>
HWY_INLINE void interleave(D d, I16 (&v)[8]) {
  I16 result[8];
  FACEVEIL_UNROLL
  for (int pair = 0; pair < 4; ++pair) {
    const int base = pair / Distance * 2 * Distance, i = pair % Distance;
    const auto x = hn::BitCast(d, v[base + i]), y = hn::BitCast(d, v[base + i + Distance]);
    result[base + 2 * i] = hn::BitCast(kI16, hn::InterleaveLower(d, x, y));
    result[base + 2 * i + 1] = hn::BitCast(kI16, hn::InterleaveUpper(d, x, y));
  }
  FACEVEIL_UNROLL
  for (int i = 0; i < 8; ++i) v[i] = result[i];
}

HWY_NOINLINE inline void transpose_tile(const std::int16_t* HWY_RESTRICT from,
                                        std::int16_t* HWY_RESTRICT to) {
  for (int row = 0; row < kColumns; row += kLanes) {
    for (int column = 0; column < kColumns; column += 8) {
      I16 v[8];
      FACEVEIL_UNROLL
      for (int i = 0; i < 8; ++i) v[i] = load_blocks(kI16, from + (row + i) * kColumns + column);
      interleave<1>(kU16, v);
      interleave<2>(kU32, v);
      interleave<4>(kU64, v);
      FACEVEIL_UNROLL
      for (int i = 0; i < 8; ++i) hn::Store(v[i], kI16, to + (column + i) * kColumns + row);
    }
  }
}

// What the transforms return leaves room for one product to be added.
inline constexpr int kTransformedMax = kLaneMax - product_max(kLaneMax);

// Transforms `in`, which it overwrites, into `out`.
template <int N, int InputMax>
HWY_INLINE void ntt(std::int16_t* in, std::int16_t* out) {
  constexpr Plan kAcross = plan_pass(Transform::Forward, N / kColumns, InputMax, kLaneMax);
  constexpr Plan kWithin =
      plan_pass(Transform::Forward, kColumns, kAcross.output_max, kTransformedMax);
  const Twiddles<N>& twiddles = kTwiddles<N, Transform::Forward>;
  pass<kAcross>(in, twiddles.across_rows.data());
  for (int tile = 0; tile < N / kTile; ++tile) {
    transpose_tile(in + tile * kTile, out + tile * kTile);
    pass<kWithin>(out + tile * kTile, twiddles.within_rows[tile].data());
  }
}

// The same backwards, for products, and without the division by n, which the keys carry.
template <int N>
HWY_INLINE void inverse_ntt(std::int16_t* in, std::int16_t* out) {
  constexpr Plan kWithin =
      plan_pass(Transform::Inverse, kColumns, product_max(kTransformedMax), kLaneMax / 2);
  constexpr Plan kAcross =
      plan_pass(Transform::Inverse, N / kColumns, kWithin.output_max, kTransformedMax);
  const Twiddles<N>& twiddles = kTwiddles<N, Transform::Inverse>;
  for (int tile = 0; tile < N / kTile; ++tile) {
    pass<kWithin>(in + tile * kTile, twiddles.within_rows[tile].data());
    transpose_tile(in + tile * kTile, out + tile * kTile);
  }
  pass<kAcross>(out, twiddles.across_rows.data());
}

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
