// The NTT of one polynomial on one warp. A thread holds a column in registers and does the layers
// that cross rows; the warp transposes through shared memory; the thread does the other five.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/common/wrappers.cuh"
#include "kernels/newhope/cuda_tables.hpp"
#include "kernels/newhope/roots.hpp"

namespace faceveil::kernels::newhope::cuda {

// Two multiplications give a product fully reduced. With f = fraction(w) = (w * 2^32 + d) / q and
// d < q, the low word of x * f is (r * 2^32 + x * d) / q, where r = x * w mod q. Multiplied by q,
// its high word is r as long as x * d < 2^32, which holds for x up to this many times q.
inline constexpr int kHeadroom = 28;
static_assert(std::uint64_t{kHeadroom} * kQ * kQ < std::uint64_t{1} << 32);
inline constexpr std::uint32_t kFractionOfOne = fraction(1);

__device__ __forceinline__ std::uint32_t residue(std::uint32_t low_word) {
  return lone_high_word(low_word, kQ);
}
__device__ __forceinline__ std::uint32_t multiply(std::uint32_t x, std::uint32_t f) {
  return residue(x * f);
}
__device__ __forceinline__ std::uint32_t reduce(std::uint32_t x) {
  return multiply(x, kFractionOfOne);
}

// Rows are padded by four words, so that neither the writes down a column nor the 16-byte reads
// along a row meet in a bank.
inline constexpr int kPaddedRow = kColumns + 4;
inline constexpr int kTileQuads = kColumns * kPaddedRow / 4;

// Some of one column of a table.
template <int Rows>
struct TableRows {
  __device__ __forceinline__ std::uint32_t operator()(int row) const { return of[row]; }
  std::uint32_t of[Rows];
};

// One thread's view of its warp's work.
template <int N>
struct Column {
  static constexpr int kRows = N / kColumns;

  int index;
  uint4* tile;  // kTileQuads of shared memory
  const std::uint32_t* tables;

  // All at once, since the compiler would not merge single words into loads of 16 bytes. With __ldg
  // or __restrict__ it would keep the twiddles in registers from one transform to the next, and
  // spill.
  template <int Rows = kRows>
  __device__ __forceinline__ TableRows<Rows> factors(Table table, int top = 0) const {
    TableRows<Rows> w;
#pragma unroll
    for (int i = 0; i < Rows; i += 4) {
      const uint4 quad =
          reinterpret_cast<const uint4*>(tables + table_word(N, table, top + i, 0))[index];
      w.of[i] = quad.x, w.of[i + 1] = quad.y, w.of[i + 2] = quad.z, w.of[i + 3] = quad.w;
    }
    return w;
  }

  __device__ __forceinline__ void transpose(std::uint32_t* v) const {
#pragma unroll
    for (int row = 0; row < kColumns; ++row) {
      reinterpret_cast<std::uint32_t*>(tile)[row * kPaddedRow + index] = v[row];
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kColumns; i += 4) {
      const uint4 quad = tile[index * (kPaddedRow / 4) + i / 4];
      v[i] = quad.x, v[i + 1] = quad.y, v[i + 2] = quad.z, v[i + 3] = quad.w;
    }
    __syncwarp();  // before the next transposition overwrites the tile
  }
};

// The same for every column, so they become immediate operands.
template <Transform T>
struct RowTwiddles {
  __device__ __forceinline__ std::uint32_t operator()(int index) const {
    constexpr auto kTable = [] {
      std::array<std::uint32_t, 64> table{};
      for (int i = 0; i < 64; ++i) table[i] = fraction(twiddle(T, i));
      return table;
    }();
    return kTable[index];
  }
};

// Cooley-Tukey. A layer adds at most q to each value.
template <int Rows, class Twiddles>
__device__ __forceinline__ void forward_pass(std::uint32_t* v, Twiddles twiddles) {
  constexpr int kLayers = log2(Rows);
#pragma unroll
  for (int layer = 0; layer < kLayers; ++layer) {
    const int distance = Rows >> (layer + 1);
#pragma unroll
    for (int x = 0; x < Rows; ++x) {
      if ((x & distance) != 0) continue;
      const std::uint32_t t = multiply(v[x + distance], twiddles((Rows + x) / (2 * distance)));
      v[x + distance] = v[x] + kQ - t;
      v[x] += t;
    }
  }
}

// Gentleman-Sande, from values below q to values below Limit * q. Only sums grow, and the bounds
// that decide which to reduce are constants once the loops are unrolled.
template <int Rows, int Limit, class Twiddles>
__device__ __forceinline__ void inverse_pass(std::uint32_t* v, Twiddles twiddles) {
  constexpr int kLayers = log2(Rows);
  int bound[Rows];  // in multiples of q; the two rows of a butterfly always have the same
#pragma unroll
  for (int x = 0; x < Rows; ++x) bound[x] = 1;
#pragma unroll
  for (int step = 0; step < kLayers; ++step) {
    const int distance = 1 << step;
#pragma unroll
    for (int x = 0; x < Rows; ++x) {
      if ((x & distance) != 0) continue;
      const int y = x + distance;
      const std::uint32_t difference = v[x] + bound[y] * kQ - v[y];
      v[x] += v[y];
      v[y] = multiply(difference, twiddles((Rows + x) / (2 * distance)));
      bound[x] += bound[y];
      bound[y] = 1;
      if (bound[x] > (step == kLayers - 1 ? Limit : kHeadroom / 2)) {
        v[x] = reduce(v[x]);
        bound[x] = 1;
      }
    }
  }
}

// From values below 2q to values below 13q.
template <int N>
__device__ __forceinline__ void ntt(const Column<N>& column, std::uint32_t (&v)[N / kColumns]) {
  forward_pass<N / kColumns>(v, RowTwiddles<Transform::Forward>{});
#pragma unroll
  for (int top = 0; top < N / kColumns; top += kColumns) {
    column.transpose(v + top);
    forward_pass<kColumns>(v + top, column.template factors<kColumns>(kForwardTwiddles, top));
  }
}

inline constexpr int kInverseBound = 16;

// From values below q to values below kInverseBound * q, without the division by n.
template <int N>
__device__ __forceinline__ void inverse_ntt(const Column<N>& column,
                                            std::uint32_t (&v)[N / kColumns]) {
#pragma unroll
  for (int top = 0; top < N / kColumns; top += kColumns) {
    inverse_pass<kColumns, 1>(v + top, column.template factors<kColumns>(kInverseTwiddles, top));
    column.transpose(v + top);
  }
  inverse_pass<N / kColumns, kInverseBound>(v, RowTwiddles<Transform::Inverse>{});
}

}  // namespace faceveil::kernels::newhope::cuda
