// The lazy arithmetic of the SIMD kernels on every 16-bit input, for every instruction set.
#include <gtest/gtest.h>

#include <random>

#include "kernels/mlwe/cuda_tables.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/templates/arithmetic_test.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/mlwe/simd_coding-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE {

#if FACEVEIL_HAS_VECTORS

int residue(std::int64_t x, int q) { return static_cast<int>((x % q + q) % q); }

// Counts the inputs for which right(input, vector's result) is false.
template <auto Function, class Right>
int mistakes(Right right) {
  int count = 0;
  for (int x = -32768; x < 32768; ++x) {
    count += !right(x, int{hn::GetLane(Function(hn::Set(kI16, x)))});
  }
  return count;
}

template <int Q, int W>
I16 times_constant(I16 x) {
  static constexpr RowFactor kFactor = Prime<Q>::uniform(W);
  return times<Q>(x, kFactor);
}

template <int Q>
void check_prime() {
  using P = Prime<Q>;
  EXPECT_EQ(0, mistakes<rough<Q>>(
                   [](int x, int r) { return (x - r) % Q == 0 && std::abs(r) <= P::kRoughMax; }));
  // The factor whose Montgomery form is the largest.
  constexpr int kW = P::F::multiply(Q / 2, P::F::inverse(P::F::reduce(65536)));
  EXPECT_EQ(0, (mistakes<times_constant<Q, kW>>)([](int x, int r) {
              return (x * kW - r) % Q == 0 && std::abs(r) <= P::product_max(std::abs(x));
            }));
}

int compressed(int x, int bits) {
  return ((residue(x, kKyberQ) << bits) + kKyberQ / 2) / kKyberQ % (1 << bits);
}

template <int Bits>
void check_coding() {
  EXPECT_EQ(0,
            mistakes<kyber_compress<Bits>>([](int x, int y) { return y == compressed(x, Bits); }));
  EXPECT_EQ(0, mistakes<kyber_decompress<Bits>>([](int top, int x) {
              const int y = (top & 0xffff) >> (16 - Bits);
              return residue(x, kKyberQ) == (y * kKyberQ + (1 << (Bits - 1))) >> Bits &&
                     std::abs(x) <= kKyberQ / 2 + 1;
            }));
}

// Integers from the limit inwards, with residues from all over their range.
template <int Max>
void check_lift() {
  std::mt19937 random(5);
  const auto any_residue = [&](int value, int q) {
    const int lowest = residue(value + kResidueMax, q) - kResidueMax;
    return lowest + q * static_cast<int>(random() % ((kResidueMax - lowest) / q + 1));
  };
  int wrong = 0;
  for (int i = 0; i < 200'000; ++i) {
    const int size = i < 100'000 ? Max - i / 2 : static_cast<int>(random() % Max);
    const int value = i % 2 == 0 ? size : -size;
    const I16 lifted = lift<Max>(hn::Set(kI16, any_residue(value, kKyberQ)),
                                 hn::Set(kI16, any_residue(value, kSecondPrime)));
    wrong += hn::GetLane(lifted) != static_cast<std::int16_t>(value);
  }
  EXPECT_EQ(wrong, 0);
}

void check_everything() {
  SCOPED_TRACE(hwy::TargetName(HWY_TARGET));
  check_prime<kKyberQ>();
  check_prime<kSecondPrime>();
  check_coding<4>();
  check_coding<5>();
  check_coding<10>();
  check_coding<11>();
  EXPECT_EQ(0, mistakes<kyber_phase>(
                   [](int x, int phase) { return (phase >> 9 & 1) == compressed(x, 1); }));
  check_lift<largest_product(params(ModuleSet::FireSaber), 1 << (kSaberPBits - 1))>();
  check_lift<largest_product(params(ModuleSet::FireSaber), 1 << (kSaberQBits - 1))>();
}

#else

void check_everything() {}

#endif

}  // namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace faceveil::kernels::mlwe::simd {

HWY_EXPORT(check_everything);

TEST(ModuleArithmetic, HoldsItsBoundsOnEveryInstructionSet) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::ChosenTarget chosen;
    chosen.Update(target);
    HWY_DISPATCH_TABLE(check_everything)[chosen.GetIndex()]();
  }
}

TEST(ModuleArithmetic, ScalarsReduceToTheCentredResidue) {
  constexpr std::int64_t kPrime = cuda::kWidePrime, kLimit = (std::int64_t{1} << 56) - 1;
  for (const std::int64_t near :
       {-kLimit + 2, -kPrime / 2, std::int64_t{0}, kPrime / 2, kLimit - 2}) {
    for (std::int64_t x = near - 2; x <= near + 2; ++x) {
      EXPECT_EQ((x - cuda::WideField::reduce(x)) % kPrime, 0);
      EXPECT_LE(std::abs(cuda::WideField::reduce(x)), kPrime / 2);
    }
  }
}

}  // namespace faceveil::kernels::mlwe::simd
#endif
