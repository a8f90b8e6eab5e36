// Products of polynomials of 256 coefficients with a fixed key. module_plan.hpp gives the layout.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_MODULE_RING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_MODULE_RING_INL
#undef FACEVEIL_SIMD_MODULE_RING_INL
#else
#define FACEVEIL_SIMD_MODULE_RING_INL
#endif

#include "kernels/common/lanes-inl.hpp"
#include "kernels/mlwe/simd_plan.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE {

using namespace kernels::simd::HWY_NAMESPACE;

inline constexpr hn::Repartition<std::int32_t, decltype(kI16)> kI32;
using I32 = hn::Vec<decltype(kI32)>;

// The ciphertexts in a vector.
inline constexpr int kSlots = kLanes / kRowLanes;

// A polynomial of each.
struct Rings {
  I16 row[kRingRows];
};

HWY_INLINE I16 spread(const Row<std::int16_t>& row) { return hn::LoadDup128(kI16, row.of); }

// x * w mod q, within product_max(|x|).
template <int Q>
HWY_INLINE I16 times(I16 x, const RowFactor& w) {
  return hn::MulHigh(x, spread(w.scaled)) - hn::MulHigh(x * spread(w.twin), hn::Set(kI16, Q));
}

// x mod q, within kRoughMax.
template <int Q>
HWY_INLINE I16 rough(I16 x) {
  return x - hn::MulFixedPoint15(x, hn::Set(kI16, Prime<Q>::kRoughFactor)) * hn::Set(kI16, Q);
}

template <int Q, unsigned Rows>
HWY_INLINE void reduce_rows(I16 (&v)[8]) {
  FACEVEIL_UNROLL
  for (int i = 0; i < 8; ++i) {
    if ((Rows >> i) & 1) v[i] = rough<Q>(v[i]);
  }
}

template <int Q, Transform T, int Distance, unsigned Reduced = 0>
HWY_INLINE void layer(I16 (&v)[8], int first_twiddle) {
  static constexpr auto kTable = Prime<Q>::twiddles(T);
  reduce_rows<Q, Reduced>(v);
  FACEVEIL_UNROLL
  for (int i = 0; i < 8; ++i) {
    if ((i & Distance) != 0) continue;
    const RowFactor& w = kTable[first_twiddle + i / (2 * Distance)];
    const I16 x = v[i];
    const I16 y = T == Transform::Forward ? times<Q>(v[i + Distance], w) : v[i + Distance];
    v[i] = x + y;
    v[i + Distance] = T == Transform::Forward ? x - y : times<Q>(x - y, w);
  }
}

// In each pair of rows, exchanges the second half of one with the first half of the other.
HWY_INLINE void swap_halves(I16 (&v)[8]) {
  FACEVEIL_UNROLL
  for (int i = 0; i < 8; i += 2) {
    const U64 x = hn::BitCast(kU64, v[i]), y = hn::BitCast(kU64, v[i + 1]);
    v[i] = hn::BitCast(kI16, hn::InterleaveLower(kU64, x, y));
    v[i + 1] = hn::BitCast(kI16, hn::InterleaveUpper(kU64, x, y));
  }
}

template <int Stride>
HWY_INLINE void copy_eight(const I16* from, I16 (&to)[8]) {
  FACEVEIL_UNROLL
  for (int i = 0; i < 8; ++i) to[i] = from[i * Stride];
}

template <int Stride>
HWY_INLINE void store_eight(const I16 (&from)[8], I16* to) {
  FACEVEIL_UNROLL
  for (int i = 0; i < 8; ++i) to[i * Stride] = from[i];
}

template <int Q>
HWY_NOINLINE void transform(const Rings& in, Rings& out) {
  constexpr Transform kForward = Transform::Forward;
  I16 v[8];
  for (int column = 0; column < 4; ++column) {
    copy_eight<4>(in.row + column, v);
    layer<Q, kForward, 4>(v, 1);
    layer<Q, kForward, 2>(v, 2);
    layer<Q, kForward, 1>(v, 4);
    store_eight<4>(v, out.row + column);
  }
  for (int part = 0; part < 4; ++part) {
    copy_eight<1>(out.row + 8 * part, v);
    layer<Q, kForward, 2>(v, 8 + 2 * part);
    layer<Q, kForward, 1>(v, 16 + 4 * part);
    swap_halves(v);
    layer<Q, kForward, 1>(v, 32 + 4 * part);
    store_eight<1>(v, out.row + 8 * part);
  }
}

// Adds the two products in each pair of lanes to `sum`.
HWY_INLINE I32 add_pairs(I32 sum, I16 x, I16 y) {
#if HWY_TARGET == HWY_AVX3_DL
  // Highway checks that the CPU has this instruction, but does not enable its intrinsic.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(y.raw));
  return sum;
#else
  I32 other = hn::Zero(kI32);
  const I32 one = hn::ReorderWidenMulAccumulate(kI32, x, y, hn::Zero(kI32), other);
  return sum + hn::RearrangeToOddPlusEven(one, other);
#endif
}

// One row of the sum of x[k] times key[k], transformed.
template <int Q, int Rank>
HWY_INLINE I16 dot_row(const Rings* x, const KeyRow* key, int row) {
  I32 even = hn::Zero(kI32), odd = even;
  FACEVEIL_UNROLL
  for (int k = 0; k < Rank; ++k) {
    const KeyRow& w = key[k * kRingRows + row];
    const I16 straight = x[k].row[row];
    const I16 swapped = hn::BitCast(kI16, hn::Shuffle2301(hn::BitCast(kI32, straight)));
    even = add_pairs(add_pairs(even, straight, spread(w.even[0])), swapped, spread(w.even[1]));
    odd = add_pairs(add_pairs(odd, straight, spread(w.odd[0])), swapped, spread(w.odd[1]));
  }
  const I16 low = hn::OddEven(hn::BitCast(kI16, hn::ShiftLeft<16>(odd)), hn::BitCast(kI16, even));
  const I16 high = hn::OddEven(hn::BitCast(kI16, odd), hn::BitCast(kI16, hn::ShiftRight<16>(even)));
  return high - hn::MulHigh(low * hn::Set(kI16, Prime<Q>::kInverse), hn::Set(kI16, Q));
}

// The sum of x[k] times key[k], mod q and within OutputLimit. Each x[k] is the transform of values
// within InputMax. Only the first half of the result is there, unless `whole`.
template <int Q, int Rank, int InputMax, int OutputLimit>
HWY_NOINLINE void dot(const Rings* HWY_RESTRICT x, const KeyRow* HWY_RESTRICT key, bool whole,
                      Rings& HWY_RESTRICT out) {
  using P = Prime<Q>;
  constexpr int kSumMax = P::product_max(P::transformed_max(InputMax), 4 * Rank);
  static_assert(P::transformed_max(InputMax) <= P::kLimit && kSumMax <= P::kLimit);
  constexpr InversePlan kPlan = plan_inverse<Q>(kSumMax, OutputLimit);
  static_assert(kPlan.output_max <= OutputLimit);
  constexpr Transform kInverse = Transform::Inverse;

  I16 v[8];
  for (int part = 0; part < 4; ++part) {
    FACEVEIL_UNROLL
    for (int i = 0; i < 8; ++i) v[i] = dot_row<Q, Rank>(x, key, 8 * part + i);
    layer<Q, kInverse, 1, kPlan.before_layer[0]>(v, 32 + 4 * part);
    reduce_rows<Q, kPlan.before_swap>(v);
    swap_halves(v);
    layer<Q, kInverse, 1, kPlan.before_layer[1]>(v, 16 + 4 * part);
    layer<Q, kInverse, 2, kPlan.before_layer[2]>(v, 8 + 2 * part);
    reduce_rows<Q, kPlan.between_passes>(v);
    store_eight<1>(v, out.row + 8 * part);
  }
  for (int column = 0; column < 4; ++column) {
    copy_eight<4>(out.row + column, v);
    layer<Q, kInverse, 1, kPlan.before_layer[3]>(v, 4);
    layer<Q, kInverse, 2, kPlan.before_layer[4]>(v, 2);
    layer<Q, kInverse, 4, kPlan.before_layer[5]>(v, 1);
    reduce_rows<Q, kPlan.at_end>(v);
    FACEVEIL_UNROLL
    for (int i = 0; i < 8; ++i) {
      if (i == 4 && !whole) break;
      out.row[column + 4 * i] = v[i];
    }
  }
}

// What the two residues of an integer may be at most, for `lift`.
inline constexpr int kResidueMax = 16383;

// The low 16 bits of the integer within Max that is x mod 3329 and y mod 7681. It is x + 3329 t,
// and t is known mod 7681; so any residue of t that is too small to be another is t itself.
template <int Max>
HWY_INLINE I16 lift(I16 x, I16 y) {
  using P = Prime<kSecondPrime>;
  static constexpr RowFactor kDivide = P::uniform(P::F::inverse(kKyberQ));
  constexpr int kRoom = kSecondPrime - 1 - (Max + kResidueMax) / kKyberQ;
  I16 t = times<kSecondPrime>(y - x, kDivide);
  if constexpr (P::product_max(2 * kResidueMax) > kRoom) {
    // The quotient is found to within two 2048ths.
    static_assert(kSecondPrime / 2 + kSecondPrime / 1024 < kRoom);
    const I16 fine = hn::MulHigh(t, hn::Set(kI16, (1 << 27) / kSecondPrime));
    t -= hn::MulFixedPoint15(fine, hn::Set(kI16, 16)) * hn::Set(kI16, kSecondPrime);
  }
  return x + t * hn::Set(kI16, kKyberQ);
}

}  // namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
