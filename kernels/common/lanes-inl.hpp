// Vectors of 16-bit coefficients, and the same bits as other types.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_LANES_INL
#undef FACEVEIL_SIMD_LANES_INL
#else
#define FACEVEIL_SIMD_LANES_INL
#endif

#include <hwy/highway.h>

#include <utility>

#include "kernels/common/secret.hpp"
#include "kernels/common/simd_targets.hpp"

// Unrolled code keeps its arrays in registers. Sanitized code is slow anyway, and would take
// minutes to compile.
#ifdef __SANITIZE_ADDRESS__
#define FACEVEIL_UNROLL
#else
#define FACEVEIL_UNROLL _Pragma("GCC unroll 64")
#endif

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// At most 32 lanes. Initialise a struct that holds one with braces: on Arm, GCC
// compiles its implicit constructor for the wrong instruction set, and fails.
inline constexpr hn::CappedTag<std::int16_t, 32> kI16;
inline constexpr hn::Repartition<std::uint8_t, decltype(kI16)> kU8;
inline constexpr hn::Repartition<std::uint16_t, decltype(kI16)> kU16;
inline constexpr hn::Repartition<std::uint32_t, decltype(kI16)> kU32;
inline constexpr hn::Repartition<std::uint64_t, decltype(kI16)> kU64;
using I16 = hn::Vec<decltype(kI16)>;
using U16 = hn::Vec<decltype(kU16)>;
using U32 = hn::Vec<decltype(kU32)>;
using U64 = hn::Vec<decltype(kU64)>;
inline constexpr int kLanes = hn::MaxLanes(kI16);

// Calls body.operator()<0>() to <Count - 1>(), for loops whose index sets a shift.
template <int Count, class Body>
HWY_INLINE void for_constants(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>)
      HWY_ATTR { (body.template operator()<I>(), ...); }(std::make_integer_sequence<int, Count>{});
}

// Clears the registers that the kernels have spilled below their caller's frame.
HWY_NOINLINE inline void wipe_stack() {
  std::uint8_t below[8192];
  wipe(below, sizeof below);
}

}  // namespace faceveil::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
