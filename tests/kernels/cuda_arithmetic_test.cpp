// NewHope's arithmetic for CUDA, as the kernels call it, on every input.
#include <gtest/gtest.h>

#include "kernels/newhope/cuda_group.cuh"

namespace faceveil::kernels::newhope::cuda {
namespace {

TEST(CudaArithmetic, FractionsGiveReducedProductsWithinTheHeadroom) {
  std::vector<std::uint32_t> wanted(kQ);
  for (std::uint32_t w = 0; w < kQ; ++w) {
    const std::uint32_t f = fraction(w);
    ASSERT_EQ(f, ((std::uint64_t{w} << 32) + kQ - 1) / kQ) << w;
    for (std::uint32_t x = 0; x < kQ; ++x) wanted[x] = x * w % kQ;
    std::uint32_t wrong = multiply(kHeadroom * kQ, f);
    for (std::uint32_t base = 0; base < kHeadroom * kQ; base += kQ) {
      for (std::uint32_t x = 0; x < kQ; ++x) wrong |= multiply(base + x, f) ^ wanted[x];
    }
    ASSERT_EQ(wrong, 0U) << w;
  }
}

TEST(CudaArithmetic, CompressionRoundsExactly) {
  for (std::uint32_t x = 0; x < kQ; ++x)
    ASSERT_EQ(compress<4>(x), (16 * x + kQ / 2) / kQ % 16) << x;
}

}  // namespace
}  // namespace faceveil::kernels::newhope::cuda
