// Binomial noise straight from ChaCha20's registers. A lane computes a block, and a block feeds a
// column, so the stream is never transposed into bytes as a library would have to.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_NOISE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_NOISE_INL
#undef FACEVEIL_SIMD_NOISE_INL
#else
#define FACEVEIL_SIMD_NOISE_INL
#endif

#include "kernels/common/primitives.hpp"
#include "kernels/newhope/simd_arithmetic-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

using Coin = std::array<std::uint32_t, kCoinBytes / 4>;

inline constexpr bool kAvx512 = kLanes == 32;

template <int Bits>
HWY_INLINE U32 rotate_left(U32 x) {
  if constexpr (Bits % 8 == 0 && !kAvx512) {
    // Without a rotate instruction, one byte shuffle beats two shifts and an or.
    alignas(16) static constexpr auto kOrder = [] {
      std::array<std::uint8_t, 16> order{};
      for (int i = 0; i < 16; ++i) order[i] = i / 4 * 4 + (i + 4 - Bits / 8) % 4;
      return order;
    }();
    return hn::BitCast(
        kU32, hn::TableLookupBytes(hn::BitCast(kU8, x), hn::LoadDup128(kU8, kOrder.data())));
  } else {
    return hn::RotateRight<32 - Bits>(x);
  }
}

// One add, xor and rotate of a round's four quarter rounds. Words are named by their row of the 4×4
// matrix; in a diagonal round, row r is turned by r places.
template <int Diagonal, int Sum, int Term, int Mixed, int Bits>
HWY_INLINE void mix(U32 (&x)[16]) {
  FACEVEIL_UNROLL
  for (int i = 0; i < 4; ++i) {
    const auto word = [&](int row)
                          HWY_ATTR -> U32& { return x[4 * row + (i + Diagonal * row) % 4]; };
    word(Sum) += word(Term);
    word(Mixed) = rotate_left<Bits>(word(Mixed) ^ word(Sum));
  }
}

template <int Diagonal>
HWY_INLINE void chacha_round(U32 (&x)[16]) {
  mix<Diagonal, 0, 1, 3, 16>(x);
  mix<Diagonal, 2, 3, 1, 12>(x);
  mix<Diagonal, 0, 1, 3, 8>(x);
  mix<Diagonal, 2, 3, 1, 7>(x);
}

// Lane i of state s becomes block first + 2i + s. Two states by turns hide the latency of each
// step, which pays even where they do not fit in the registers.
HWY_INLINE void chacha_blocks(const Coin& coin, std::uint32_t first, U32 (&x)[2][16]) {
  const auto initial = [&](int state, int word) HWY_ATTR {
    if (word == 12) return hn::ShiftLeft<1>(hn::Iota(kU32, 0)) + hn::Set(kU32, first + state);
    return hn::Set(kU32, word < 4 ? kChaChaSigma[word] : word < 12 ? coin[word - 4] : 0);
  };
  FACEVEIL_UNROLL
  for (int i = 0; i < 32; ++i) x[i / 16][i % 16] = initial(i / 16, i % 16);
  for (int round = 0; round < kChaChaDoubleRounds; ++round) {
    chacha_round<0>(x[0]);
    chacha_round<0>(x[1]);
    chacha_round<1>(x[0]);
    chacha_round<1>(x[1]);
  }
  FACEVEIL_UNROLL
  for (int i = 0; i < 32; ++i) x[i / 16][i % 16] += initial(i / 16, i % 16);
}

// Writes the rows that one word of the even and of the odd columns' blocks gives.
template <int K>
HWY_INLINE void count_ones(U32 even, U32 odd, std::int16_t* rows) {
  const U16 halves[2] = {
      hn::OddEven(hn::BitCast(kU16, hn::ShiftLeft<16>(odd)), hn::BitCast(kU16, even)),
      hn::OddEven(hn::BitCast(kU16, odd), hn::BitCast(kU16, hn::ShiftRight<16>(even)))};
  const auto store = [&](int row, U16 ones) HWY_ATTR {
    hn::Store(hn::BitCast(kI16, ones) - hn::Set(kI16, K), kI16, rows + row * kColumns);
  };
  if constexpr (K == 16) {
    store(0, hn::PopulationCount(halves[0]) + hn::PopulationCount(halves[1]));
  } else {
    FACEVEIL_UNROLL
    for (int half = 0; half < 2; ++half) {
      if constexpr (K == 8) {
        store(half, hn::PopulationCount(halves[half]));
      } else {
        static_assert(K == 4);
        const U16 ones = hn::BitCast(kU16, hn::PopulationCount(hn::BitCast(kU8, halves[half])));
        store(2 * half, ones & hn::Set(kU16, 0xff));
        store(2 * half + 1, hn::ShiftRight<8>(ones));
      }
    }
  }
}

// The 256 / K rows of noise, in [-K, K], that blocks `first` to `first` + 31 give.
template <int K>
HWY_NOINLINE void noise_rows(const Coin& coin, std::uint32_t first,
                             std::int16_t* HWY_RESTRICT rows) {
  for (int column = 0; column < kColumns; column += kLanes) {
    U32 blocks[2][16];
    chacha_blocks(coin, first + column, blocks);
    FACEVEIL_UNROLL
    for (int word = 0; word < 16; ++word) {
      count_ones<K>(blocks[0][word], blocks[1][word], rows + word * (16 / K) * kColumns + column);
    }
  }
}

// Polynomial number `index` of a coin's stream.
template <Set S>
HWY_INLINE void noise(const Coin& coin, int index, std::int16_t* poly) {
  constexpr Params kSet = params(S);
  for (int block = 0; block < kSet.blocks_per_poly(); block += kColumns) {
    noise_rows<kSet.k>(coin, index * kSet.blocks_per_poly() + block,
                       poly + block * kSet.rows_per_block());
  }
}

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
