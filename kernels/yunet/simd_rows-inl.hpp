// The rows of a unit. Channels lie innermost, so that a vector is some channels of one point.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_YUNET_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_YUNET_ROWS_INL
#undef FACEVEIL_YUNET_ROWS_INL
#else
#define FACEVEIL_YUNET_ROWS_INL
#endif

#include <algorithm>

#include "kernels/common/lanes-inl.hpp"
#include "kernels/yunet/network.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::yunet::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, kChannelGroup> kF32;
using F32 = hn::Vec<decltype(kF32)>;
inline constexpr int kFloats = hn::MaxLanes(kF32);
inline constexpr bool kManyRegisters = kFloats == 16 || !HWY_ARCH_X86;

// A row may be read and written this many points past its end.
inline constexpr int kOvershoot = 16;

template <int Out>
inline constexpr int kBlockVectors = std::min(Out / kFloats, kManyRegisters ? 4 : 2);

// The register blocks of a matrix product: `Out` channels of each point from `Depth` factors.
// factors(x, k) points to that of point x, and the next point's lies `Step` further on. The weights
// are [k][Out], and then the biases.
template <int Depth, int Out, int Step, bool Relu, int kPoints, class Factors>
HWY_INLINE void multiply_blocks(Factors factors, const float* HWY_RESTRICT weights, int begin,
                                int end, float* HWY_RESTRICT out) {
  constexpr int kVectors = kBlockVectors<Out>;
  for (int x = begin; x < end; x += kPoints) {
    for (int first = 0; first < Out; first += kVectors * kFloats) {
      F32 sums[kPoints][kVectors];
      FACEVEIL_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const F32 bias = hn::LoadU(kF32, weights + Depth * Out + first + v * kFloats);
        FACEVEIL_UNROLL
        for (int p = 0; p < kPoints; ++p) sums[p][v] = bias;
      }
#pragma GCC unroll 1
      for (int k = 0; k < Depth; ++k) {
        const float* from = factors(x, k);
        F32 w[kVectors];
        FACEVEIL_UNROLL
        for (int v = 0; v < kVectors; ++v)
          w[v] = hn::LoadU(kF32, weights + k * Out + first + v * kFloats);
        FACEVEIL_UNROLL
        for (int p = 0; p < kPoints; ++p) {
          const F32 value = hn::Set(kF32, from[p * Step]);
          FACEVEIL_UNROLL
          for (int v = 0; v < kVectors; ++v) sums[p][v] = hn::MulAdd(value, w[v], sums[p][v]);
        }
      }
      FACEVEIL_UNROLL
      for (int p = 0; p < kPoints; ++p) {
        FACEVEIL_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          hn::Store(Relu ? hn::Max(sums[p][v], hn::Zero(kF32)) : sums[p][v], kF32,
                    out + (x + p) * Out + first + v * kFloats);
        }
      }
    }
  }
}

// The row's end takes the smallest block that still hides the latency of a multiply-add.
template <int Depth, int Out, int Step, bool Relu, class Factors>
HWY_INLINE void multiply_row(Factors factors, const float* weights, int width, float* out) {
  constexpr int kMost = std::min((kManyRegisters ? 24 : 12) / kBlockVectors<Out>, kOvershoot);
  const int whole = width / kMost * kMost;
  multiply_blocks<Depth, Out, Step, Relu, kMost>(factors, weights, 0, whole, out);
  multiply_blocks<Depth, Out, Step, Relu, 8 / kBlockVectors<Out>>(factors, weights, whole, width,
                                                                  out);
}

// `taps` has, for each colour and tap, where the first point's pixel lies.
HWY_NOINLINE inline void stem_row(const float* const* taps, const float* weights, int width,
                                  float* out) {
  multiply_row<kStemTaps, kStemChannels, 2, true>(
      [=](int x, int k) HWY_ATTR {
        const float* from = taps[k] + 2 * std::ptrdiff_t{x};
        asm("" : "+r"(from));  // or GCC keeps each point's offset in a register, and runs out
        return from;
      },
      weights, width, out);
}

template <int In, int Out>
HWY_NOINLINE void pointwise_row(const float* in, const float* weights, int width, float* out) {
  multiply_row<In, Out, In, false>(
      [=](int x, int k) HWY_ATTR { return in + std::ptrdiff_t{x} * In + k; }, weights, width, out);
}

// Two rows from four, each of which starts one point before its edge. With the pool they give one.
// Each column is loaded once, and is added to the three sums of each row that it belongs to.
template <int Channels, bool Pools>
HWY_NOINLINE void depthwise_rows(const float* const* rows, const float* weights, float least,
                                 int width, float* upper, float* lower) {
  const F32 floor = hn::Set(kF32, least);
  for (int c = 0; c < Channels; c += kFloats) {
    const float* in[4] = {rows[0] + c, rows[1] + c, rows[2] + c, rows[3] + c};
    F32 w[kTaps];
    FACEVEIL_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) w[tap] = hn::LoadU(kF32, weights + tap * Channels + c);
    const F32 bias = hn::LoadU(kF32, weights + kTaps * Channels + c);
    F32 nearly_done[2] = {bias, bias}, begun[2] = {bias, bias}, done[2];
    const auto take_column = [&](std::ptrdiff_t x) HWY_ATTR {
      F32 column[4];
      FACEVEIL_UNROLL
      for (int i = 0; i < 4; ++i) column[i] = hn::Load(kF32, in[i] + x * Channels);
      FACEVEIL_UNROLL
      for (int row = 0; row < 2; ++row) {
        const auto plus = [&](F32 sum, int tap) HWY_ATTR {
          return hn::MulAdd(
              column[row + 2], w[tap + 6],
              hn::MulAdd(column[row + 1], w[tap + 3], hn::MulAdd(column[row], w[tap], sum)));
        };
        done[row] = plus(nearly_done[row], 2);
        nearly_done[row] = plus(begun[row], 1);
        begun[row] = plus(bias, 0);
      }
    };
    take_column(0);
    take_column(1);
    for (std::ptrdiff_t x = 0; x < width; x += 2) {
      take_column(x + 2);
      const F32 left[2] = {done[0], done[1]};
      take_column(x + 3);
      if constexpr (Pools) {
        const F32 most = hn::Max(hn::Max(left[0], left[1]), hn::Max(done[0], done[1]));
        hn::Store(hn::Max(floor, most), kF32, upper + x / 2 * Channels + c);
      } else {
        hn::Store(hn::Max(floor, left[0]), kF32, upper + x * Channels + c);
        hn::Store(hn::Max(floor, left[1]), kF32, lower + x * Channels + c);
        hn::Store(hn::Max(floor, done[0]), kF32, upper + (x + 1) * Channels + c);
        hn::Store(hn::Max(floor, done[1]), kF32, lower + (x + 1) * Channels + c);
      }
    }
  }
}

inline void pool_row(const float* upper, const float* lower, int width, int channels, float* out) {
  for (int x = 0; x < width; ++x, upper += 2 * channels, lower += 2 * channels, out += channels) {
    for (int c = 0; c < channels; c += kFloats) {
      const auto pair = [&](const float* row) HWY_ATTR {
        return hn::Max(hn::Load(kF32, row + c), hn::Load(kF32, row + channels + c));
      };
      hn::Store(hn::Max(pair(upper), pair(lower)), kF32, out + c);
    }
  }
}

inline void merge_row(const float* fine, const float* coarse, int width, int channels, float* out) {
  for (std::ptrdiff_t x = 0; x < width; ++x) {
    for (int c = 0; c < channels; c += kFloats) {
      hn::Store(
          hn::Load(kF32, fine + x * channels + c) + hn::Load(kF32, coarse + x / 2 * channels + c),
          kF32, out + x * channels + c);
    }
  }
}

}  // namespace faceveil::kernels::yunet::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
