// Ties the reference code to definitions that owe nothing to it.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "kernels/newhope/reference.hpp"
#include "kernels/newhope/reference_coding.hpp"
#include "kernels/newhope/reference_poly.hpp"
#include "kernels/newhope/roots.hpp"
#include "tests/support/random.hpp"

namespace faceveil::kernels::newhope::reference {
namespace {

using test::random_bytes;
using test::random_poly;

Poly schoolbook(const Poly& x, const Poly& y) {
  const std::size_t n = x.size();
  Poly product(n);
  for (std::size_t k = 0; k < n; ++k) {
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < n; ++i) sum += i <= k ? x[i] * y[k - i] : -x[i] * y[n + k - i];
    product[k] = (sum % kQ + kQ) % kQ;
  }
  return product;
}

Poly every_residue() {
  Poly p(kQ);
  for (int x = 0; x < kQ; ++x) p[x] = x;
  return p;
}

TEST(Reference, NttProductsEqualSchoolbookProducts) {
  std::mt19937 random(1);
  for (const int n : {1024, 2048}) {
    for (const Poly& x : {random_poly(n, random), Poly(n, kQ - 1)}) {
      for (const Poly& y : {random_poly(n, random), Poly(n, kQ - 1)}) {
        EXPECT_EQ(inverse_ntt(ntt(x) * ntt(y)), schoolbook(x, y)) << "n = " << n;
      }
    }
  }
}

TEST(Reference, NttIsEvaluationAtTheDocumentedPoints) {
  std::mt19937 random(2);
  for (const auto& [n, psi] : {std::pair{1024, 7}, std::pair{2048, 5846}}) {
    const Poly p = random_poly(n, random);
    Poly values(n);
    for (int position = 0; position < n; ++position) {
      const int swapped = position / 1024 * 1024 + position % 32 * 32 + position / 32 % 32;
      const int point = power(psi, 2 * bit_reverse(swapped, log2(n)) + 1);
      for (int i = n - 1; i >= 0; --i) values[position] = (values[position] * point + p[i]) % kQ;
    }
    EXPECT_EQ(ntt(p), values) << "n = " << n;
  }
}

TEST(Reference, ProductsAreRightAtTheTopOfTheirRange) {
  // An altered c1 reaches 2^14 - 1.
  for (const int y : {1, kQ - 1, kQ, (1 << kQBits) - 1}) {
    const Poly product = every_residue() * Poly(kQ, y);
    for (int x = 0; x < kQ; ++x) ASSERT_EQ(product[x], x * y % kQ) << x << " × " << y;
  }
}

TEST(Reference, CompressionRoundsToNearest) {
  const Poly compressed = compress(every_residue(), 4);
  const Poly restored = decompress(compressed, 4);
  for (int x = 0; x < kQ; ++x) {
    ASSERT_EQ(compressed[x], std::lround(16.0 * x / kQ) % 16) << x;
    ASSERT_EQ(restored[x], std::lround(compressed[x] * kQ / 16.0)) << x;
  }
}

TEST(Reference, DecodingSwitchesAtAQuarterAndThreeQuarters) {
  std::vector<std::uint8_t> message(128);
  for (const auto& [value, bits] : std::initializer_list<std::pair<int, int>>{
           {0, 0}, {3072, 0}, {3073, 0xff}, {9216, 0xff}, {9217, 0}, {kQ - 1, 0}}) {
    decode(Poly(1024, value), message);
    EXPECT_EQ(message, std::vector<std::uint8_t>(128, bits)) << value;
  }
}

TEST(Reference, PackingRunsDownTheColumns) {
  Poly p(1024);
  p[32 + 5] = 0x2a5f;  // row 1 of column 5: bits 14 to 27 of that column
  std::vector<std::uint8_t> packed(1792), expected(1792);
  pack(p, 14, packed);
  expected[2 * 5 + 1] = 0xc0;
  expected[2 * (32 + 5)] = 0x97;
  expected[2 * (32 + 5) + 1] = 0x0a;
  EXPECT_EQ(packed, expected);
  EXPECT_EQ(unpack(packed, 14), p);
}

TEST(Reference, NoiseUsesEveryBitOfTheStreamOnce) {
  std::mt19937 random(3);
  for (const Set set : kSets) {
    const Params p = params(set);
    const auto coin = random_bytes(kCoinBytes, random);
    std::vector<std::uint8_t> stream(3 * p.n * 2 * p.k / 8);
    chacha20(coin, stream);
    long ones = 0, counted = 0;
    for (const std::uint8_t byte : stream) ones += std::popcount(byte);
    for (const Poly& e : noise(p, coin, 3)) {
      for (const int x : e) counted += (x + p.k) % kQ;
    }
    EXPECT_EQ(counted, ones) << p.name;
  }
}

TEST(Reference, NoiseHasTheBinomialMeanAndVariance) {
  std::mt19937 random(4);
  for (const Set set : kSets) {
    const Params p = params(set);
    double sum = 0, squares = 0;
    constexpr int kPolys = 64;
    for (const Poly& e : noise(p, random_bytes(kCoinBytes, random), kPolys)) {
      for (const int x : e) {
        const int centred = x > kQ / 2 ? x - kQ : x;
        ASSERT_LE(std::abs(centred), p.k);
        sum += centred;
        squares += centred * centred;
      }
    }
    EXPECT_NEAR(sum / (kPolys * p.n), 0, 0.05) << p.name;
    EXPECT_NEAR(squares / (kPolys * p.n), p.k / 2.0, p.k * 0.015) << p.name;
  }
}

TEST(Reference, ChaCha20GivesTheStreamOfRfc8439) {
  std::array<std::uint8_t, 8> stream{};
  chacha20(std::array<std::uint8_t, 32>{}, stream);
  EXPECT_EQ(stream, (std::array<std::uint8_t, 8>{0x76, 0xb8, 0xe0, 0xad, 0xa0, 0xf1, 0x3d, 0x90}));
}

TEST(Reference, SizesAreThoseOfTheManual) {
  EXPECT_EQ(params(Set::NewHope1024).sealed_bytes(), 18 * 128);
  EXPECT_EQ(params(Set::NewHope2048).sealed_bytes(), 18 * 256);
  EXPECT_EQ(params(Set::Paper1024).sealed_bytes(), 28 * 128);
  EXPECT_EQ(params(Set::Paper2048).sealed_bytes(), 28 * 256);
}

}  // namespace
}  // namespace faceveil::kernels::newhope::reference
