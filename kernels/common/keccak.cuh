// The Keccak permutation, on a state in one thread's registers.
#pragma once

#include <cstdint>
#include <iterator>
#include <utility>

#include "kernels/common/primitives.hpp"
#include "kernels/common/wrappers.cuh"

namespace faceveil::kernels {

static __constant__ const KeccakRoundConstants kRoundConstants = keccak_round_constants();

template <int Bits>
__device__ __forceinline__ std::uint64_t rotate_left(std::uint64_t x) {
  const auto low = static_cast<std::uint32_t>(Bits < 32 ? x : x >> 32);
  const auto high = static_cast<std::uint32_t>(Bits < 32 ? x >> 32 : x);
  return std::uint64_t{__funnelshift_l(low, high, Bits % 32)} << 32 |
         __funnelshift_l(high, low, Bits % 32);
}

template <int... Lane>
__device__ __forceinline__ void keccak_round(std::uint64_t (&a)[25], std::uint64_t constant,
                                             std::integer_sequence<int, Lane...> /*all 25*/) {
  std::uint64_t parity[5];
#pragma unroll
  for (int x = 0; x < 5; ++x) parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
#pragma unroll
  for (int i = 0; i < 25; ++i) a[i] ^= parity[(i + 4) % 5] ^ rotate_left<1>(parity[(i + 1) % 5]);
  const std::uint64_t b[25] = {
      rotate_left<keccak_rotation(keccak_source(Lane))>(a[keccak_source(Lane)])...};
#pragma unroll
  for (int i = 0; i < 25; ++i) {
    const int row = i / 5 * 5;
    a[i] = b[i] ^ (~b[row + (i + 1) % 5] & b[row + (i + 2) % 5]);
  }
  a[0] ^= constant;
}

// Outside the loop, the first round skips the lanes that start as zero, and the last those that
// nobody reads.
__device__ __forceinline__ void keccak(std::uint64_t (&a)[25]) {
  constexpr auto kLanes = std::make_integer_sequence<int, 25>{};
  constexpr KeccakRoundConstants kConstants = keccak_round_constants();
  constexpr int kLast = std::size(kConstants.of) - 1;
  keccak_round(a, kConstants.of[0], kLanes);
#pragma unroll 1
  for (int round = 1; round < kLast; round += 2) {
    keccak_round(a, kRoundConstants.of[round], kLanes);
    keccak_round(a, kRoundConstants.of[round + 1], kLanes);
  }
  keccak_round(a, kConstants.of[kLast], kLanes);
}

}  // namespace faceveil::kernels
