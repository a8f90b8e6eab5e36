// Between rows of coefficients and the packed bytes of Kyber and Saber.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_MODULE_CODING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_MODULE_CODING_INL
#undef FACEVEIL_SIMD_MODULE_CODING_INL
#else
#define FACEVEIL_SIMD_MODULE_CODING_INL
#endif

#include <cstring>

#include "kernels/mlwe/layout.hpp"
#include "kernels/mlwe/simd_ring-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE {

// The bytes of one ciphertext, or of its noise, with room for a load or a store of 16 at the end.
template <std::size_t Size>
struct alignas(64) Slot {
  std::uint8_t bytes[Size + 16];
};

// 16 bytes from each of the vector's slots.
template <class S, class D = decltype(kU8)>
HWY_INLINE hn::Vec<D> gather(const S* slots, std::size_t at, D d = D()) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return hn::LoadU(d, slots->bytes + at);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, gather(slots + hn::MaxLanes(half) / 16, at, half),
                       gather(slots, at, half));
  }
}

template <class S, class V>
HWY_INLINE void scatter(V v, S* slots, std::size_t at) {
  HWY_ALIGN std::uint8_t bytes[16 * kSlots];
  hn::Store(hn::BitCast(kU8, v), kU8, bytes);
  FACEVEIL_UNROLL
  for (int i = 0; i < kSlots; ++i) std::memcpy(slots[i].bytes + at, bytes + 16 * i, 16);
}

struct Unpacking {
  Row<std::uint8_t> last_two, third;  // the bytes of each value, counted from its end
  Row<std::uint16_t> shift;           // as a factor
};

constexpr Unpacking unpacking(int bits, int skipped_bytes) {
  Unpacking how{};
  for (int lane = 0; lane < kRowLanes; ++lane) {
    const int end = 8 * skipped_bytes + (lane + 1) * bits, last = (end - 1) / 8;
    how.last_two.of[2 * lane] = std::max(last - 1, 0);
    how.last_two.of[2 * lane + 1] = last;
    how.third.of[2 * lane] = how.third.of[2 * lane + 1] = std::max(last - 2, 0);
    how.shift.of[lane] = 1 << (8 * (last + 1) - end);
  }
  return how;
}

// Eight packed values, each at the top of its lane with other bits below it.
template <int Bits, int SkippedBytes = 0, class V>
HWY_INLINE I16 unpack_row(V bytes) {
  static constexpr Unpacking kHow = unpacking(Bits, SkippedBytes);
  const auto pick = [&](const Row<std::uint8_t>& places) HWY_ATTR {
    return hn::BitCast(kU16, hn::TableLookupBytes(bytes, hn::LoadDup128(kU8, places.of)));
  };
  const U16 shift = hn::LoadDup128(kU16, kHow.shift.of);
  U16 values = pick(kHow.last_two) * shift;
  if constexpr (Bits > 10) values |= hn::MulHigh(pick(kHow.third), shift);
  return hn::BitCast(kI16, values);
}

template <int Bits>
HWY_INLINE I16 top_bits(I16 x) {
  return x & hn::Set(kI16, -(1 << (16 - Bits)));
}

// Eight values of Bits bits, with zeros above them, as the first Bits bytes of a row.
template <int Bits>
HWY_INLINE U64 pack_row(I16 values) {
  const U32 pairs = hn::BitCast(kU32, values);
  const U64 fours = hn::BitCast(
      kU64, (pairs & hn::Set(kU32, 0xffff)) | hn::ShiftLeft<Bits>(hn::ShiftRight<16>(pairs)));
  const U64 halves =
      (fours & hn::Set(kU64, 0xffffffff)) | hn::ShiftLeft<2 * Bits>(hn::ShiftRight<32>(fours));
  const U64 second = hn::ShiftRightBytes<8>(kU64, hn::ShiftLeft<4 * Bits % 8>(halves));
  return hn::OddEven(hn::Zero(kU64), halves) | hn::ShiftLeftBytes<Bits / 2>(kU64, second);
}

// Kyber's Decompress of an unpacked value, less q in the upper half: within q / 2 + 1.
template <int Bits>
HWY_INLINE I16 kyber_decompress(I16 x) {
  return hn::MulFixedPoint15(hn::ShiftRight<1>(top_bits<Bits>(x)), hn::Set(kI16, kKyberQ));
}

// Kyber's Compress of any residue. An estimate is within one, and its remainder corrects it.
template <int Bits>
HWY_INLINE I16 kyber_compress(I16 residue) {
  constexpr int kFactor = ((1 << (15 + Bits)) + kKyberQ / 2) / kKyberQ;
  const I16 x = rough<kKyberQ>(residue), half = hn::Set(kI16, kKyberQ / 2);
  const I16 estimate = hn::MulFixedPoint15(x, hn::Set(kI16, kFactor));
  const I16 remainder = hn::ShiftLeft<Bits>(x) - estimate * hn::Set(kI16, kKyberQ);
  return (estimate - hn::ShiftRight<15>(half - remainder) + hn::ShiftRight<15>(half + remainder)) &
         hn::Set(kI16, (1 << Bits) - 1);
}

// Bit 9 is Kyber's Compress to one bit, of any residue. The factor is 2^26 / q plus 0.14, which
// moves x / q by less than 1 / 4q; and no integer lies nearer than that to a boundary.
HWY_INLINE I16 kyber_phase(I16 residue) {
  return hn::MulHigh(residue, hn::Set(kI16, (1 << 26) / kKyberQ + 1)) + hn::Set(kI16, 256);
}

// The ones among the first Eta bits less those among the next is all the ones, with the second lot
// inverted, less Eta.
template <int Eta, class V>
HWY_INLINE I16 binomial_row(V bytes) {
  const I16 bits = top_bits<2 * Eta>(unpack_row<2 * Eta>(bytes)) ^ top_bits<Eta>(hn::Set(kI16, -1));
  return hn::BitCast(kI16, hn::PopulationCount(hn::BitCast(kU16, bits))) - hn::Set(kI16, Eta);
}

// From bit r of lane c to bit c of byte r, for 16 rows.
HWY_INLINE U64 transpose_bits(U16 columns) {
  alignas(16) static constexpr std::uint8_t kLowThenHigh[16] = {0, 2, 4, 6, 8, 10, 12, 14,
                                                                1, 3, 5, 7, 9, 11, 13, 15};
  U64 x = hn::BitCast(
      kU64, hn::TableLookupBytes(hn::BitCast(kU8, columns), hn::LoadDup128(kU8, kLowThenHigh)));
  for_constants<3>([&]<int Round>() HWY_ATTR {
    constexpr std::uint64_t kMoved[] = {0x00aa00aa00aa00aa, 0x0000cccc0000cccc, 0x00000000f0f0f0f0};
    const U64 change = (x ^ hn::ShiftRight<(7 << Round)>(x)) & hn::Set(kU64, kMoved[Round]);
    x = hn::Xor3(x, change, hn::ShiftLeft<(7 << Round)>(change));
  });
  return x;
}

template <ModuleSet S>
struct alignas(64) CiphertextMasks {
  static constexpr int kWords = params(S).ciphertext_bytes() / 4;

  constexpr CiphertextMasks() {
    for (int word = 0; word < kWords; ++word) {
      const WordMasks masks = word_masks<S>(word);
      tops[word] = static_cast<std::int32_t>(masks.tops);
      earlier[word] = static_cast<std::int32_t>(masks.earlier);
    }
  }
  std::int32_t tops[kWords];
  alignas(64) std::int32_t earlier[kWords];
};

// x - y for one block, on the packed bytes. With the top bit of each value set in x and cleared in
// y, no borrow passes from one value to the next.
template <ModuleSet S>
HWY_NOINLINE void subtract_block(const std::uint8_t* HWY_RESTRICT x,
                                 const std::uint8_t* HWY_RESTRICT y,
                                 std::uint8_t* HWY_RESTRICT out) {
  static constexpr CiphertextMasks<S> kMasks;
  constexpr int kWords = CiphertextMasks<S>::kWords, kStep = hn::MaxLanes(kI32);
  const auto load = [](const std::uint8_t* from)
                        HWY_ATTR { return hn::BitCast(kI32, hn::LoadU(kU8, from)); };
  const auto step = [&](int word, I32 before_x, I32 before_y) HWY_ATTR {
    const I32 a = load(x + 4 * word), b = load(y + 4 * word);
    const I32 tops = hn::LoadU(kI32, kMasks.tops + word);
    const I32 earlier = hn::LoadU(kI32, kMasks.earlier + word);
    const I32 borrow = hn::VecFromMask(kI32, (before_x & earlier) < (before_y & earlier));
    const I32 difference = ((a | tops) - hn::AndNot(tops, b) + borrow) ^ hn::AndNot(a ^ b, tops);
    hn::StoreU(hn::BitCast(kU8, difference), kU8, out + 4 * word);
  };

  // Nothing before the block may be read.
  const auto previous = hn::IndicesFromVec(kI32, hn::Max(hn::Iota(kI32, -1), hn::Zero(kI32)));
  step(0, hn::ShiftRight<16>(hn::TableLookupLanes(load(x), previous)),
       hn::ShiftRight<16>(hn::TableLookupLanes(load(y), previous)));
  for (int next = kStep; next < kWords; next += kStep) {
    const int word = kWords % kStep == 0 ? next : std::min(next, kWords - kStep);
    step(word, load(x + 4 * word - 2), load(y + 4 * word - 2));
  }
}

}  // namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
