// The mathematics of idface: its ring, its noise, its masks and its ternary transform.
#include <gmock/gmock.h>

#include <cmath>

#include "faceveil/encoding.hpp"
#include "host/gallery/idface/budget.hpp"
#include "host/gallery/idface/masking.hpp"
#include "host/keys/gallery_keys.hpp"
#include "kernels/idface/reference.hpp"
#include "tests/gallery/faces.hpp"
#include "tests/idface/blocks.hpp"

namespace faceveil::test {
namespace {

using namespace kernels::idface;
using idface::ColumnCipher;
using testing::ElementsAre;

double centred(std::uint32_t x) { return x > kQ / 2 ? static_cast<double>(x) - kQ : x; }

// Each term of e * u and of e2 * s, and e1.
constexpr double kFreshVariance = 10.5 * (2 * kN * 2 / 3.0 + 1);

TEST(Ring, ReductionEqualsTheRemainder) {
  std::mt19937_64 random(1);
  for (const std::uint64_t near : {std::uint64_t{0}, std::uint64_t{kQ}, std::uint64_t{1} << 32,
                                   std::uint64_t{kQ} * kQ, std::uint64_t{kQ} << 32}) {
    for (std::uint64_t x = near - 2 * kGap; x != near + 2 * kGap; ++x) {
      ASSERT_EQ(reduce(x), x % kQ) << x;
      const std::uint64_t any = random();
      ASSERT_EQ(reduce(any), any % kQ) << any;
    }
  }
}

TEST(Ring, TheTransformMultipliesModuloXToTheNPlusOne) {
  std::mt19937 random(2);
  Poly x{}, y{}, want{};
  std::ranges::generate(x, [&] { return random() % kQ; });
  for (const int j : {0, 1, 1000, kN - 1}) {
    y[j] = random() % kQ;
    for (int i = 0; i < kN; ++i) {
      const std::uint64_t term = std::uint64_t{x[i]} * y[j] % kQ;
      want[(i + j) % kN] = (want[(i + j) % kN] + (i + j < kN ? term : kQ - term)) % kQ;
    }
  }
  reference::ntt(x);
  reference::ntt(y);
  std::ranges::transform(x, y, x.begin(), multiply);
  reference::inverse_ntt(x);
  EXPECT_EQ(x, want);
}

TEST(Ring, SamplesHaveTheStatedLaws) {
  constexpr int kCoins = 50;
  double sums[3] = {}, squares[3] = {}, shared = 0;
  for (std::uint8_t coin = 0; coin < kCoins; ++coin) {
    const auto drawn = reference::sample({coin});
    for (int i = 0; i < kN; ++i) {
      const double values[] = {centred(drawn.ternary[i]), centred(drawn.noise[0][i]),
                               centred(drawn.noise[1][i])};
      for (int k = 0; k < 3; ++k) {
        sums[k] += values[k] / (kCoins * kN);
        squares[k] += values[k] * values[k] / (kCoins * kN);
      }
      shared += values[1] * values[2] / (kCoins * kN);
    }
  }
  using testing::DoubleNear;
  EXPECT_THAT(sums, testing::Each(DoubleNear(0, 0.04)));
  EXPECT_THAT(squares,
              ElementsAre(DoubleNear(2 / 3.0, 0.01), DoubleNear(10.5, 0.2), DoubleNear(10.5, 0.2)));
  EXPECT_NEAR(shared, 0, 0.15);
}

TEST(Budget, TheWorstCaseNeedsUnderThirtyOneBits) {
  const double deviation = std::sqrt(341 * kN * kFreshVariance);
  // Between two of the 683 scores lie this many deviations on either side.
  const auto deviations = [&](double bits) { return std::exp2(bits) / 683 / 2 / deviation; };
  EXPECT_NEAR(deviations(30.7), 9, 0.1);
  const double bits = idface::modulus_bits(341, 341);
  EXPECT_THAT(bits, testing::AllOf(testing::Gt(30.7), testing::Lt(31)));
  EXPECT_LT(std::erfc(deviations(bits) / std::sqrt(2)), std::exp2(-68));
}

TEST(Budget, WeightsThatDoNotFitAreRefusedAndTheDefaultsFit) {
  const std::vector<float> centre(2048);
  EXPECT_THAT([&] { Encoding::ternary(centre, 1365, 1365); }, Says<UsageError>("beta may be"));
  EXPECT_THAT([&] { Encoding::ternary(centre, 2049); }, Says<UsageError>("from 1 to 2048"));
  const Encoding usual = Encoding::ternary(centre);
  EXPECT_TRUE(idface::fits(usual.alpha(), usual.beta()));
  EXPECT_FALSE(idface::fits(usual.alpha() + 1, usual.alpha() + 1));
  EXPECT_THAT([&] { usual.for_probes(2048); }, Says<UsageError>("modulus"));
  EXPECT_EQ(usual.alpha(), 562) << "stored galleries have it";
  EXPECT_EQ(Encoding::ternary(std::vector<float>(512)).alpha(), 341);
  EXPECT_EQ(Encoding::ternary(std::vector<float>(512)).beta(), 170);
  EXPECT_EQ(Encoding::ternary(std::vector<float>(128)).beta(), 85);
}

// With few columns for speed, and the largest alpha that they allow, so that no room is to spare.
TEST(Budget, ABlockFilledOneAtATimeHasThePredictedNoiseAndExactScores) {
  constexpr std::size_t kDim = 8;
  std::size_t alpha = kDim;
  while (idface::fits(alpha + 1, kDim)) ++alpha;
  Engine engine({.backend = Backend::Simd});
  const auto key = GallerySecretKey::generate(GalleryScheme::IdFace);
  const ColumnCipher cipher(engine, key, kDim, alpha);
  std::mt19937 random(3);
  const Ternaries rows(kN, kDim, 5, random), probe(1, kDim, kDim, random);
  std::vector<Ciphertext> columns(kDim);
  for (std::uint16_t slot = 0; slot < kN; ++slot) {
    cipher.add_templates(rows.from(slot), {&slot, 1}, columns);
  }
  const idface::Block block = {.columns = columns.data()};
  const auto sums = cipher.sums({&block, 1}, idface::Probes(probe.bytes, kDim).queries());
  const auto scores = cipher.decrypt(sums);

  Poly product{};
  std::ranges::transform(sums[0].c1, key.impl().ring.s, product.begin(), multiply);
  reference::inverse_ntt(product);
  double squares = 0;
  for (int slot = 0; slot < kN; ++slot) {
    const int score = rows.product(slot, probe, 0);
    ASSERT_EQ(scores[slot], score) << slot;
    squares += std::pow(
        centred(add(sums[0].c0[slot], product[slot])) - 1.0 * score * kQ / cipher.modulus(), 2);
  }
  EXPECT_NEAR(std::sqrt(squares / kN / (kDim * kN * kFreshVariance)), 1, 0.15);

  // A smaller alpha leaves room, which the noise for a key holder takes up.
  for (const std::size_t less : {alpha, alpha / 2, kDim}) {
    const ColumnCipher keyless(engine, key.public_key(), kDim, less),
        holder(engine, key, kDim, less);
    std::ranges::fill(columns, Ciphertext{});
    for (std::uint16_t slot = 0; slot < kN; ++slot) {
      keyless.add_templates(rows.from(slot), {&slot, 1}, columns);
    }
    EXPECT_TRUE(holder.decrypt(keyless.sums(
                    {&block, 1}, idface::Probes(probe.bytes, kDim).queries())) == scores);
    Slots all;
    std::ranges::fill(all.words, ~0U);
    refresh(keyless, std::bind_front(idface::reencrypt, std::cref(holder), std::cref(holder)), all,
            columns);
    EXPECT_TRUE(hold_exactly(holder, columns, rows)) << less;
  }
}

TEST(Masks, TheKeyHolderSeesUniformValuesAndNewOnesEachTime) {
  constexpr std::size_t kDim = 70;  // more than one message
  Engine engine({.backend = Backend::Simd});
  const ColumnCipher cipher(engine, GallerySecretKey::generate(GalleryScheme::IdFace), kDim, 3);
  std::mt19937 random(4);
  Blocks gallery(cipher, Ternaries(kN, kDim, 3, random));
  std::vector<std::int16_t> seen;
  const auto holder = [&](const Slots& kept, std::span<Ciphertext> masked) {
    std::ranges::copy(cipher.decrypt(masked), std::back_inserter(seen));
    reencrypt(cipher, cipher, kept, masked);
  };
  auto& [columns, totals, live] = gallery.stored[0];
  refresh(cipher, holder, live, columns);
  refresh(cipher, holder, live, columns);
  EXPECT_TRUE(hold_exactly(cipher, columns, gallery.rows));

  const auto share = [&](std::size_t count) { return 1.0 * count / seen.size(); };
  for (int value = -3; value <= 3; ++value) {
    EXPECT_NEAR(share(std::ranges::count(seen, value)), 1 / 7.0, 0.006) << value;
  }
  for (const std::size_t lag : {std::size_t{1}, std::size_t{kN}, 64 * std::size_t{kN}, kDim * kN}) {
    std::size_t equal = 0;
    for (std::size_t i = 0; i < seen.size(); ++i) equal += seen[i] == seen[(i + lag) % seen.size()];
    EXPECT_NEAR(share(equal), 1 / 7.0, 0.008) << lag;
  }
}

std::vector<int> ternary(const std::vector<double>& values, std::size_t weight) {
  std::vector<std::uint8_t> bytes(idface::template_bytes(values.size()), 0xff);
  idface::to_ternary(values, weight, bytes);
  EXPECT_TRUE(idface::is_ternary(bytes, values.size(), weight));
  std::vector<int> signs(values.size());
  for (std::size_t i = 0; i < signs.size(); ++i) signs[i] = idface::value_at(bytes, i);
  return signs;
}

TEST(Ternary, KeepsTheLargestValuesAndTiesGoToTheLowerIndex) {
  EXPECT_THAT(ternary({1, -3, 2, -2, 2}, 3), ElementsAre(0, -1, 1, -1, 0));
  EXPECT_THAT(ternary({0, -0.0, 5}, 3), ElementsAre(0, 0, 1));
  std::mt19937 random(5);
  for (int round = 0; round < 600; ++round) {
    std::vector<double> values(2 + random() % 300);
    // In turn: many ties, values that only doubles tell apart, and sizes of every magnitude.
    for (double& value : values) {
      const int small = static_cast<int>(random() % 9) - 4;
      value = round % 3 == 0   ? small
              : round % 3 == 1 ? small * (1 + 1e-13 * (random() % 50))
                               : std::ldexp(small, -static_cast<int>(random() % 1070));
    }
    const std::size_t weight = 1 + random() % values.size();
    std::vector<std::size_t> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](auto i) { return std::abs(values[i]); });
    std::vector<int> want(values.size());
    for (const std::size_t i : std::span(order).first(weight)) {
      want[i] = (values[i] > 0) - (values[i] < 0);
    }
    ASSERT_EQ(ternary(values, weight), want) << round;
  }
}

TEST(Ternary, PackedRowsMultiplyAsTheirValuesAndOtherBytesAreTold) {
  std::mt19937 random(6);
  for (const std::size_t dim : {3, 32, 37, 512}) {
    const Ternaries x(1, dim, dim, random), y(1, dim, 2 * dim / 3, random);
    EXPECT_EQ(idface::inner_product(x.bytes, y.bytes), x.product(0, y, 0)) << dim;
    EXPECT_FALSE(idface::is_ternary(x.bytes, dim, dim - 1));
  }
  for (const std::uint8_t bad : {0b11, 0b01000000}) {
    EXPECT_FALSE(idface::is_ternary({&bad, 1}, 3, 3));
  }
}

}  // namespace
}  // namespace faceveil::test
