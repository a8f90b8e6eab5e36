// One block of ChaCha20 in a thread's registers, under the zero nonce.
#pragma once

#include <cstdint>

#include "kernels/common/primitives.hpp"
#include "kernels/common/wrappers.cuh"

namespace faceveil::kernels {

struct ChaChaKey {
  uint4 low, high;
};

__device__ __forceinline__ void quarter_round(std::uint32_t& a, std::uint32_t& b, std::uint32_t& c,
                                              std::uint32_t& d) {
  const auto mix = [](std::uint32_t& sum, std::uint32_t term, std::uint32_t& mixed, int bits) {
    sum += term;
    mixed = __funnelshift_l(mixed ^ sum, mixed ^ sum, bits);
  };
  mix(a, b, d, 16);
  mix(c, d, b, 12);
  mix(a, b, d, 8);
  mix(c, d, b, 7);
}

__device__ __forceinline__ void chacha_block(const ChaChaKey& key, std::uint32_t counter,
                                             std::uint32_t (&x)[16]) {
  constexpr auto kSigma = kChaChaSigma;
  const std::uint32_t initial[16] = {kSigma[0],  kSigma[1],  kSigma[2], kSigma[3],  key.low.x,
                                     key.low.y,  key.low.z,  key.low.w, key.high.x, key.high.y,
                                     key.high.z, key.high.w, counter};
#pragma unroll
  for (int i = 0; i < 16; ++i) x[i] = initial[i];
  // Left rolled: unrolled three times over, it would crowd the transforms out of the cache.
#pragma unroll 1
  for (int round = 0; round < kChaChaDoubleRounds; ++round) {
#pragma unroll
    for (int i = 0; i < 4; ++i) quarter_round(x[i], x[4 + i], x[8 + i], x[12 + i]);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      quarter_round(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
    }
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) x[i] += initial[i];
}

}  // namespace faceveil::kernels
