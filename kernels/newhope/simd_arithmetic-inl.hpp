// Montgomery and Barrett arithmetic mod q, on a row of coefficients or a strip of one.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_ARITHMETIC_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_ARITHMETIC_INL
#undef FACEVEIL_SIMD_ARITHMETIC_INL
#else
#define FACEVEIL_SIMD_ARITHMETIC_INL
#endif

#include "kernels/common/lanes-inl.hpp"
#include "kernels/newhope/montgomery.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

using namespace kernels::simd::HWY_NAMESPACE;

// x * w mod q, within product_max(|x|).
HWY_INLINE I16 multiply(I16 x, const Factors& w, int column) {
  const I16 multiple = x * hn::Load(kI16, w.twin + column);
  return hn::MulHigh(x, hn::Load(kI16, w.scaled + column)) -
         hn::MulHigh(multiple, hn::Set(kI16, kQ));
}

// x mod q, within kReducedMax.
HWY_INLINE I16 reduce(I16 x) {
  const I16 quotient_4096ths = hn::MulHigh(x, hn::Set(kI16, kBarrettFactor));
  return x - hn::MulFixedPoint15(quotient_4096ths, hn::Set(kI16, 8)) * hn::Set(kI16, kQ);
}

// x mod q, in [0, q). Read as unsigned, a negative residue is larger than itself plus q.
HWY_INLINE U16 canonical(I16 x) {
  const U16 residue = hn::BitCast(kU16, reduce(x));
  return hn::Min(residue, residue + hn::Set(kU16, kQ));
}

template <int Bits>
HWY_INLINE U16 compress(I16 x) {
  if constexpr (Bits == kQBits) {
    return canonical(x);
  } else {
    static_assert(Bits == 4);
    // round(16x / q) mod 16. The factor is 2^28 / q plus 0.44, which moves no x within q of 0
    // across a rounding boundary.
    const I16 fine = hn::MulHigh(reduce(x), hn::Set(kI16, kBarrettFactor));
    return hn::BitCast(kU16, hn::MulFixedPoint15(fine, hn::Set(kI16, 128))) & hn::Set(kU16, 15);
  }
}

// Within kReducedMax.
template <int Bits>
HWY_INLINE I16 decompress(I16 x) {
  if constexpr (Bits == kQBits) {
    return reduce(x);
  } else {
    // round(x * q / 2^Bits), less q in the upper half, where the shift makes x negative.
    const I16 centred = hn::ShiftRight<1>(hn::ShiftLeft<16 - Bits>(x));
    return hn::MulFixedPoint15(centred, hn::Set(kI16, kQ));
  }
}

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
