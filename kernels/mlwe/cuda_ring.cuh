// Exact products of polynomials of 256 coefficients, by half-warps of 16 threads. A transform is
// twice a transposition and four layers in registers. Bounds are on absolute values, and a word
// holds 64 p.
#pragma once

#include "kernels/common/wrappers.cuh"
#include "kernels/mlwe/cuda_tables.hpp"

namespace faceveil::kernels::mlwe::cuda {

// A thread's coefficients. Thread t has numbers 16 t, 16 t + 1, ... of a polynomial or a transform,
// and numbers t, t + 16, ... for the four layers whose pairs lie furthest apart.
using Share = std::int32_t[kHalfWarp];

// A half-warp's shared memory. The padding keeps rows, and the two half-warps of a warp, off each
// other's banks.
inline constexpr int kExchangeRow = kHalfWarp + 4,
                     kExchangeWords = kHalfWarp * kExchangeRow + kHalfWarp;

__device__ __forceinline__ std::int32_t high_word(std::int32_t x, std::int32_t y) {
  return static_cast<std::int32_t>(wide_product(x, y) >> 32);
}

__device__ __forceinline__ std::int32_t low_word(std::uint32_t x, std::uint32_t y,
                                                 std::uint32_t add) {
  return static_cast<std::int32_t>(x * y + add);
}

// add + x * w mod p, by Shoup's method. The quotient is off by less than 1 + |x| / 2^32, so the
// product is within 1.5 p.
__device__ __forceinline__ std::int32_t add_product(std::int32_t add, std::int32_t x,
                                                    WideFactor w) {
  return low_word(high_word(x, w.fraction), 0U - kWidePrime, low_word(x, w.w, add));
}

// The residue nearest zero, provided that it is within 2^24 - 2^19; and in any case one within 0.51
// p.
__device__ __forceinline__ std::int32_t centre(std::int32_t x) {
  return x - ((x + (1 << (kWideBits - 1))) >> kWideBits) * kWidePrime;
}

template <Transform T>
__device__ __forceinline__ void four_layers(Share& x, const WideTwiddles& twiddles) {
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    const int distance = T == Transform::Forward ? 8 >> step : 1 << step;
#pragma unroll
    for (int i = 0; i < kHalfWarp; ++i) {
      if ((i & distance) != 0) continue;
      const WideFactor w = twiddles.of[(kHalfWarp + i) / (2 * distance)];
      const std::int32_t a = x[i], b = x[i | distance];
      x[i] = T == Transform::Forward ? add_product(a, b, w) : a + b;
      x[i | distance] = T == Transform::Forward ? 2 * a - x[i] : add_product(0, a - b, w);
    }
  }
}

static __constant__ const WideTwiddles kFirstForward = first_twiddles(Transform::Forward);
static __constant__ const WideTwiddles kFirstInverse = first_twiddles(Transform::Inverse);

// The whole warp must make each call together.
struct HalfWarp {
  // `shared` has kExchangeWords for each half-warp of the block.
  __device__ HalfWarp(const std::int32_t* tables, std::int32_t* shared)
      : thread(threadIdx.x % kHalfWarp),
        table(reinterpret_cast<const int4*>(tables) + thread),
        exchange(shared + threadIdx.x / kHalfWarp * kExchangeWords) {}

  __device__ __forceinline__ void transpose(Share& x) const {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kHalfWarp; ++i) exchange[i * kExchangeRow + thread] = x[i];
    __syncwarp();
    unpack(reinterpret_cast<const int4*>(exchange + thread * kExchangeRow), 1, x);
  }

  // From small values to ones within 12.1 p.
  __device__ __forceinline__ void forward(Share& x) const {
    transpose(x);
    four_layers<Transform::Forward>(x, kFirstForward);
    transpose(x);
    four_layers<Transform::Forward>(x, twiddles(kForwardAt));
  }

  // Adds a transform times the polynomial at that place in the table.
  __device__ __forceinline__ void multiply(const Share& x, int at,
                                           std::int64_t (&sum)[kHalfWarp]) const {
    Share key;
    unpack(table + at / 4, kHalfWarp, key);
#pragma unroll
    for (int i = 0; i < kHalfWarp; ++i) sum[i] += wide_product(x[i], key[i]);
  }

  // From a sum of at most four products to the integer polynomial.
  __device__ __forceinline__ void inverse(const std::int64_t (&sum)[kHalfWarp], Share& x) const {
    // Montgomery's reduction leaves 4 * 12.1 p * (p / 2) / 2^32 + p / 2, less than 0.7 p.
    constexpr std::uint32_t kInverse = 0xff001001;
    static_assert(kInverse * kWidePrime == 1);
#pragma unroll
    for (int i = 0; i < kHalfWarp; ++i) {
      x[i] = static_cast<std::int32_t>(sum[i] >> 32) -
             high_word(low_word(static_cast<std::uint32_t>(sum[i]), kInverse, 0), kWidePrime);
    }
    // A value doubles in each layer after its last product, so all but the first four end within
    // 3 p, and the second pass within 48 p.
    four_layers<Transform::Inverse>(x, twiddles(kInverseAt));
#pragma unroll
    for (int i = 0; i < 4; ++i) x[i] = centre(x[i]);
    transpose(x);
    four_layers<Transform::Inverse>(x, kFirstInverse);
#pragma unroll
    for (std::int32_t& value : x) value = centre(value);
    transpose(x);
  }

  __device__ __forceinline__ WideTwiddles twiddles(int at) const {
    WideTwiddles w;
#pragma unroll
    for (int i = 0; i < kHalfWarp; i += 2) {
      const int4 two = table[at / 4 + i / 2 * kHalfWarp];
      w.of[i] = {two.x, two.y};
      w.of[i + 1] = {two.z, two.w};
    }
    return w;
  }

  __device__ __forceinline__ static void unpack(const int4* from, int stride, Share& x) {
#pragma unroll
    for (int i = 0; i < kHalfWarp; i += 4) {
      const int4 four = from[i / 4 * stride];
      x[i] = four.x;
      x[i + 1] = four.y;
      x[i + 2] = four.z;
      x[i + 3] = four.w;
    }
  }

  unsigned thread;
  const int4* table;
  std::int32_t* exchange;
};

}  // namespace faceveil::kernels::mlwe::cuda
