// Packing down the columns. Sixteen rows of any width fill a whole number of 16-bit words.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_PACK_INL
#undef FACEVEIL_SIMD_PACK_INL
#else
#define FACEVEIL_SIMD_PACK_INL
#endif

#include "kernels/newhope/simd_arithmetic-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

// Calls body(row, column) for the top of each strip of sixteen rows.
template <int Rows, class Body>
HWY_INLINE void for_strips(Body body) {
  for (int row = 0; row < Rows; row += 16) {
    for (int column = 0; column < kColumns; column += kLanes) body(row, column);
  }
}

// The byte at which a word of the strip at (row, column) lies.
template <int Bits>
constexpr int word_offset(int row, int column, int word) {
  return 2 * ((row / 16 * Bits + word) * kColumns + column);
}

// Packs value.operator()<0>() to <15>(), each below 2^Bits.
template <int Bits, class Value>
HWY_INLINE void pack_strip(std::uint8_t* HWY_RESTRICT packed, int row, int column, Value value) {
  U16 word = hn::Zero(kU16);
  for_constants<16>([&]<int I>() HWY_ATTR {
    constexpr int kShift = I * Bits % 16;
    const U16 v = value.template operator()<I>();
    word = kShift == 0 ? v : word | hn::ShiftLeft<kShift>(v);
    if constexpr (kShift + Bits >= 16) {
      hn::StoreU(hn::BitCast(kU8, word), kU8,
                 packed + word_offset<Bits>(row, column, I * Bits / 16));
      word = hn::ShiftRight<16 - kShift>(v);
    }
  });
}

// Row I of a packed strip.
template <int Bits, int I>
HWY_INLINE I16 unpack(const std::uint8_t* HWY_RESTRICT packed, int row, int column) {
  constexpr int kShift = I * Bits % 16;
  const auto word = [&](int index) HWY_ATTR {
    return hn::BitCast(kU16, hn::LoadU(kU8, packed + word_offset<Bits>(row, column, index)));
  };
  U16 v = hn::ShiftRight<kShift>(word(I * Bits / 16));
  if constexpr (kShift + Bits > 16) v |= hn::ShiftLeft<16 - kShift>(word(I * Bits / 16 + 1));
  return hn::BitCast(kI16, v & hn::Set(kU16, (1 << Bits) - 1));
}

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
