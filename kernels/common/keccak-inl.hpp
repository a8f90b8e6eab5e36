// SHAKE256 of several messages at once, one in each 64-bit lane.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_KECCAK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_KECCAK_INL
#undef FACEVEIL_SIMD_KECCAK_INL
#else
#define FACEVEIL_SIMD_KECCAK_INL
#endif

#include "kernels/common/lanes-inl.hpp"
#include "kernels/common/primitives.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::simd::HWY_NAMESPACE {

inline constexpr int kHashLanes = hn::MaxLanes(kU64);

HWY_INLINE void keccak_round(U64 (&a)[25], std::uint64_t constant) {
  U64 parity[5], theta[5], b[25];
  FACEVEIL_UNROLL
  for (int x = 0; x < 5; ++x) {
    parity[x] = hn::Xor3(hn::Xor3(a[x], a[x + 5], a[x + 10]), a[x + 15], a[x + 20]);
  }
  FACEVEIL_UNROLL
  for (int x = 0; x < 5; ++x) {
    theta[x] = parity[(x + 4) % 5] ^ hn::RotateRight<63>(parity[(x + 1) % 5]);
  }
  for_constants<25>([&]<int I>() HWY_ATTR {
    constexpr int kFrom = keccak_source(I);
    b[I] = hn::RotateRight<(64 - keccak_rotation(kFrom)) % 64>(a[kFrom] ^ theta[kFrom % 5]);
  });
  FACEVEIL_UNROLL
  for (int i = 0; i < 25; ++i) {
    const int row = i / 5 * 5;
    a[i] = b[i] ^ hn::AndNot(b[row + (i + 1) % 5], b[row + (i + 2) % 5]);
  }
  a[0] ^= hn::Set(kU64, constant);
}

// Unrolled, no register is moved between rounds. That pays where the state fits the registers, and
// no other work competes for the instruction cache.
template <bool Unrolled = false>
HWY_NOINLINE HWY_FLATTEN void keccak(U64 (&state)[25]) {
  static constexpr KeccakRoundConstants kConstants = keccak_round_constants();
  U64 a[25];
  FACEVEIL_UNROLL
  for (int i = 0; i < 25; ++i) a[i] = state[i];
  if constexpr (Unrolled) {
    FACEVEIL_UNROLL
    for (const std::uint64_t constant : kConstants.of) keccak_round(a, constant);
  } else {
    for (const std::uint64_t constant : kConstants.of) keccak_round(a, constant);
  }
  FACEVEIL_UNROLL
  for (int i = 0; i < 25; ++i) state[i] = a[i];
}

// Absorbs `count` words of each message. The first 17 words of `state` are then the output.
HWY_INLINE void shake256(const std::uint64_t (*words)[kHashLanes], int count, U64 (&state)[25]) {
  for (U64& lane : state) lane = hn::Zero(kU64);
  int position = 0;
  for (int i = 0; i < count; ++i) {
    state[position] ^= hn::LoadU(kU64, words[i]);
    if (++position == kShakeRateWords) {
      keccak(state);
      position = 0;
    }
  }
  state[position] ^= hn::Set(kU64, kShakePadStart);
  state[kShakeRateWords - 1] ^= hn::Set(kU64, kShakePadEnd);
  keccak(state);
}

}  // namespace faceveil::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
