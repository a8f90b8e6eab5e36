// A column of binomial noise from the thread's own ChaCha20 blocks.
#pragma once

#include <cstdint>

#include "kernels/common/chacha.cuh"
#include "kernels/newhope/params.hpp"

namespace faceveil::kernels::newhope::cuda {

// Calls use(row, value) for a column of polynomial number `index`; values are the noise plus q.
template <Set S, class Use>
__device__ __forceinline__ void noise(const ChaChaKey& coin, int index, int column, Use use) {
  constexpr Params kSet = params(S);
  constexpr int kPerBlock = kSet.rows_per_block();
  constexpr int kPerWord = kPerBlock / 16;
  constexpr int kFirstBlocks = kSet.blocks_per_poly();
  constexpr int kRows = kSet.rows();
  constexpr std::uint32_t kField = ~0U >> (32 - 2 * kSet.k);
#pragma unroll
  for (int top = 0; top < kRows; top += kPerBlock) {
    std::uint32_t block[16];
    chacha_block(coin, index * kFirstBlocks + top / kPerBlock * kColumns + column, block);
#pragma unroll
    for (int i = 0; i < kPerBlock; ++i) {
      const std::uint32_t bits = block[i / kPerWord] & (kField << (i % kPerWord * 2 * kSet.k));
      use(top + i, __popc(bits) + (kQ - kSet.k));
    }
  }
}

}  // namespace faceveil::kernels::newhope::cuda
