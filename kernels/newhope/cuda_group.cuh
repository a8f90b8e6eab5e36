// The fused kernels: a warp takes a group from its bytes to its packed ciphertext, or back, and no
// polynomial ever reaches global memory. Word j of a thread's column is word 32j + column of the
// group, so every load and store of a warp covers 64 adjacent bytes.
#pragma once

#include "kernels/newhope/cuda.hpp"
#include "kernels/newhope/cuda_noise.cuh"
#include "kernels/newhope/cuda_ntt.cuh"

namespace faceveil::kernels::newhope::cuda {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kColumns;

// Caps a thread at 128 registers for n = 1024; the two columns of n = 2048 need more.
template <int N>
constexpr int kMinBlocks = N == 1024 ? 4 : 2;

template <Set S>
struct Shape {
  static constexpr int kN = params(S).n;
  static constexpr int kRows = params(S).rows();
  static constexpr int kC2Bits = params(S).c2_bits;
  static constexpr std::size_t kPlainWords = params(S).group_bytes() / 2;
  static constexpr std::size_t kC1Words = params(S).c1_bytes() / 2;
  static constexpr std::size_t kSealedWords = params(S).sealed_bytes() / 2;
};

__device__ __forceinline__ std::uint32_t warp_item() {
  return blockIdx.x * kWarps + threadIdx.x / kColumns;
}

template <int N>
__device__ __forceinline__ Column<N> own_column(uint4* tiles, const std::uint32_t* tables) {
  return {static_cast<int>(threadIdx.x % kColumns), tiles + threadIdx.x / kColumns * kTileQuads,
          tables};
}

// Packs value(0) to value(Rows - 1), and calls emit(offset, word) with the word in the low half.
template <int Rows, int Bits, class Value, class Emit>
__device__ __forceinline__ void pack(Value value, Emit emit) {
  std::uint32_t pending = 0;
#pragma unroll
  for (int row = 0; row < Rows; ++row) {
    pending += value(row) << (row * Bits % 16);
    if (row * Bits % 16 + Bits >= 16) {
      emit(row * Bits / 16 * kColumns, pending);
      pending >>= 16;
    }
  }
}

template <int Bits>
__device__ __forceinline__ std::uint32_t unpack(const std::uint16_t* column, int row) {
  const int word = row * Bits / 16, shift = row * Bits % 16;
  std::uint32_t bits = __ldg(column + word * kColumns);
  if (shift + Bits > 16) bits |= std::uint32_t{__ldg(column + (word + 1) * kColumns)} << 16;
  return (bits >> shift) & ((1U << Bits) - 1);
}

template <int Bits>
__device__ __forceinline__ std::uint32_t compress(std::uint32_t x) {
  // The top bits of x / q, rounded. kFractionOfOne is 0.11 too large, which x < q cannot raise to
  // the 2^(31 - Bits) / q that lie between any x and a rounding boundary.
  return Bits == kQBits ? x : (x * kFractionOfOne + (1U << (31 - Bits))) >> (32 - Bits);
}

template <int Bits>
__device__ __forceinline__ std::uint32_t decompress(std::uint32_t x) {
  return Bits == kQBits ? x : (x * kQ + (1U << (Bits - 1))) >> Bits;
}

// Calls emit(offset, word) for each word of this thread's column of the ciphertext.
template <Set S, class Emit>
__device__ __forceinline__ void encrypt_column(const Column<Shape<S>::kN>& column,
                                               const ChaChaKey& coin, const std::uint16_t* message,
                                               Emit emit) {
  constexpr int kRows = Shape<S>::kRows;
  std::uint32_t e1[kRows], e2[kRows];
  noise<S>(coin, 0, column.index, [&](int row, std::uint32_t e) { e1[row] = e; });
  ntt(column, e1);
  noise<S>(coin, 1, column.index, [&](int row, std::uint32_t e) { e2[row] = e; });
  ntt(column, e2);

  // c1 = a∘e1 + e2. Both terms are below 13q, so they can share one reduction.
  static_assert(13 + 13 <= kHeadroom);
  const auto a = column.factors(kKeyA);
  pack<kRows, kQBits>([&](int row) { return residue(e1[row] * a(row) + e2[row] * kFractionOfOne); },
                      emit);

  // c2 = INTT(b∘e1) + e3 + m, where e3 < 2q and m < q.
  static_assert(kInverseBound + 2 + 1 <= kHeadroom);
  std::uint32_t(&c2)[kRows] = e1;
  const auto b = column.factors(kKeyB);
#pragma unroll
  for (int row = 0; row < kRows; ++row) c2[row] = multiply(e1[row], b(row));
  inverse_ntt(column, c2);
  noise<S>(coin, 2, column.index, [&](int row, std::uint32_t e) { c2[row] += e; });
  pack<kRows, Shape<S>::kC2Bits>(
      [&](int row) {
        return compress<Shape<S>::kC2Bits>(reduce(c2[row] + unpack<1>(message, row) * (kQ / 2)));
      },
      [&](int offset, std::uint32_t word) { emit(Shape<S>::kC1Words + offset, word); });
}

template <Set S>
__global__ void __launch_bounds__(kThreads, kMinBlocks<Shape<S>::kN>)
    encrypt_kernel(const std::uint32_t* tables, const uint4* __restrict__ coins,
                   const std::uint16_t* __restrict__ plain, std::uint32_t groups,
                   std::uint16_t* __restrict__ sealed) {
  FACEVEIL_SHARED(uint4, tiles, kWarps * kTileQuads);
  const std::uint32_t group = warp_item();
  if (group >= groups) return;
  const auto column = own_column<Shape<S>::kN>(tiles, tables);
  std::uint16_t* out = sealed + group * Shape<S>::kSealedWords + column.index;
  encrypt_column<S>(column, {coins[group], coins[groups + group]},
                    plain + group * Shape<S>::kPlainWords + column.index,
                    [&](int offset, std::uint32_t word) { out[offset] = word; });
}

// With __restrict__, the loads from `sealed` would start before the transforms end, and spill.
template <Set S>
__global__ void __launch_bounds__(kThreads, kMinBlocks<Shape<S>::kN>)
    reencrypt_kernel(const std::uint32_t* tables, const uint4* __restrict__ coins,
                     const std::uint16_t* __restrict__ plain, const std::uint16_t* sealed,
                     std::uint32_t groups, std::uint32_t* mismatches) {
  FACEVEIL_SHARED(uint4, tiles, kWarps * kTileQuads);
  const std::uint32_t group = warp_item();
  if (group >= groups) return;
  const auto column = own_column<Shape<S>::kN>(tiles, tables);
  const std::uint16_t* given = sealed + group * Shape<S>::kSealedWords + column.index;
  std::uint32_t difference = 0;
  encrypt_column<S>(column, {coins[group], coins[groups + group]},
                    plain + group * Shape<S>::kPlainWords + column.index,
                    [&](int offset, std::uint32_t word) { difference |= word ^ given[offset]; });
  const std::uint32_t mismatch = __any_sync(~0U, (difference & 0xffff) != 0) != 0;
  if (column.index == 0) mismatches[group] = mismatch;
}

template <Set S>
__global__ void __launch_bounds__(kThreads, kMinBlocks<Shape<S>::kN>)
    decode_kernel(const std::uint32_t* tables, const std::uint16_t* __restrict__ sealed,
                  std::uint32_t groups, std::uint16_t* __restrict__ plain) {
  FACEVEIL_SHARED(uint4, tiles, kWarps * kTileQuads);
  const std::uint32_t group = warp_item();
  if (group >= groups) return;
  const auto column = own_column<Shape<S>::kN>(tiles, tables);
  const std::uint16_t* c1 = sealed + group * Shape<S>::kSealedWords + column.index;
  const std::uint16_t* c2 = c1 + Shape<S>::kC1Words;
  std::uint16_t* out = plain + group * Shape<S>::kPlainWords + column.index;

  constexpr int kRows = Shape<S>::kRows, kC2Bits = Shape<S>::kC2Bits;
  const auto s = column.factors(kKeyS);
  std::uint32_t v[kRows];
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    v[row] = multiply(unpack<kQBits>(c1, row), s(row));
  }
  inverse_ntt(column, v);
  // The bit is 1 if m = c2 - v is one of the q / 2 residues from q / 4 + 1 up. Subtracting q / 4 +
  // 1 moves those to the bottom, where subtracting q / 2 sets the sign.
  static_assert(2 + kInverseBound + 1 <= kHeadroom);
  pack<kRows, 1>(
      [&](int row) {
        const std::uint32_t m = decompress<kC2Bits>(unpack<kC2Bits>(c2, row)) - v[row];
        return (reduce(m + (kInverseBound + 1) * kQ - (kQ / 4 + 1)) - kQ / 2) >> 31;
      },
      [&](int offset, std::uint32_t word) { out[offset] = word; });
}

// Launches a warp for each of `items`.
template <class Kernel, class... Args>
Status launch_warps(Kernel kernel, std::uint32_t items, Stream stream, Args... args) {
  return launch(kernel, (items + kWarps - 1) / kWarps, kThreads, stream, args...);
}

inline std::uint16_t* words(std::uint8_t* bytes) { return reinterpret_cast<std::uint16_t*>(bytes); }
// The first halves of all coins come before the second halves, so that the threads that hash them
// store side by side.
inline const uint4* coins(const DeviceBatch& batch) {
  return reinterpret_cast<const uint4*>(batch.coins);
}

template <Set S>
Status Launchers<S>::encrypt(const DeviceBatch& batch, Stream stream) {
  return launch_warps(&encrypt_kernel<S>, batch.groups, stream, batch.tables, coins(batch),
                      words(batch.plain), batch.groups, words(batch.sealed));
}

template <Set S>
Status Launchers<S>::decode(const DeviceBatch& batch, Stream stream) {
  return launch_warps(&decode_kernel<S>, batch.groups, stream, batch.tables, words(batch.sealed),
                      batch.groups, words(batch.plain));
}

template <Set S>
Status Launchers<S>::reencrypt(const DeviceBatch& batch, Stream stream) {
  return launch_warps(&reencrypt_kernel<S>, batch.groups, stream, batch.tables, coins(batch),
                      words(batch.plain), words(batch.sealed), batch.groups,
                      batch.group_mismatches);
}

}  // namespace faceveil::kernels::newhope::cuda
