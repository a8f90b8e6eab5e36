// NewHope's vector arithmetic, as the kernels call it, on every input and instruction set.
#include <gtest/gtest.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/kernels/arithmetic_test.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/newhope/simd_arithmetic-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

int residue(int x) { return (x % kQ + kQ) % kQ; }

void check_reductions() {
  for (int x = -32768; x < 32768; ++x) {
    const I16 lanes = hn::Set(kI16, x);
    const int reduced = hn::GetLane(reduce(lanes));
    ASSERT_LE(std::abs(reduced), kReducedMax) << x;
    ASSERT_EQ(residue(reduced), residue(x)) << x;
    ASSERT_EQ(hn::GetLane(canonical(lanes)), residue(x)) << x;
    ASSERT_EQ(hn::GetLane(compress<4>(lanes)), (16 * residue(x) + kQ / 2) / kQ % 16) << x;
  }
  for (int x = 0; x < 16; ++x) {
    ASSERT_EQ(residue(hn::GetLane(decompress<4>(hn::Set(kI16, x)))), (x * kQ + 8) / 16) << x;
  }
}

// Each lane has a factor of its own, and adds it up to get the product that is wanted.
void check_products() {
  for (int first = 0; first < kQ; first += kLanes) {
    Factors factors{};
    alignas(64) std::uint16_t w[kLanes], start[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      w[lane] = (first + lane) % kQ;
      start[lane] = residue(-kLaneMax * w[lane]);
      factors.set(lane, w[lane]);
    }
    U16 wanted = hn::Load(kU16, start);
    for (int x = -kLaneMax; x <= kLaneMax; ++x) {
      const I16 product = multiply(hn::Set(kI16, x), factors, 0);
      if (!hn::AllTrue(kU16, canonical(product) == wanted) ||
          !hn::AllFalse(kI16, hn::Abs(product) > hn::Set(kI16, product_max(std::abs(x))))) {
        FAIL() << x << " times a factor from " << first;
      }
      wanted += hn::Load(kU16, w);
      wanted = hn::Min(wanted, wanted - hn::Set(kU16, kQ));
    }
  }
}

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
#include "kernels/common/instruction_set.hpp"

namespace faceveil::kernels::newhope::simd {
namespace reference {  // it has no such arithmetic
void check_reductions() { FAIL(); }
void check_products() { FAIL(); }
}  // namespace reference

TEST(Arithmetic, BarrettReductionAndCompressionAreExact) {
  for (const InstructionSet& set : vector_instruction_sets()) {
    SCOPED_TRACE(set.name);
    FACEVEIL_DISPATCH(set, check_reductions)();
  }
}

TEST(Arithmetic, MontgomeryProductsAreRightAndWithinTheirBound) {
  for (const InstructionSet& set : vector_instruction_sets()) {
    SCOPED_TRACE(set.name);
    FACEVEIL_DISPATCH(set, check_products)();
  }
}

}  // namespace faceveil::kernels::newhope::simd
#endif
