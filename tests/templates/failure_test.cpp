// How often a decrypted difference has a wrong bit, by exact convolution of the laws of its noise.
// As in the schemes' own analyses, rounding errors are taken as those of independent uniform
// values.
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <vector>

#include "kernels/mlwe/params.hpp"

namespace faceveil::kernels::mlwe {
namespace {

struct Law {
  int lowest = 0;
  std::vector<double> odds = {1};

  int value(std::size_t i) const { return lowest + static_cast<int>(i); }
};

Law law_of(const std::map<int, double>& odds) {
  Law law = {odds.begin()->first,
             std::vector<double>(odds.rbegin()->first - odds.begin()->first + 1)};
  for (const auto& [value, chance] : odds) law.odds[value - law.lowest] = chance;
  return law;
}

// Of f(x) for x uniform in [0, count).
template <class F>
Law uniform(int count, F f) {
  std::map<int, double> odds;
  for (int x = 0; x < count; ++x) odds[f(x)] += 1.0 / count;
  return law_of(odds);
}

// Of the sum of two independent values. Tails far below any figure here are cut off.
Law operator+(const Law& x, const Law& y) {
  Law sum = {x.lowest + y.lowest, std::vector<double>(x.odds.size() + y.odds.size() - 1)};
  for (std::size_t i = 0; i < x.odds.size(); ++i) {
    for (std::size_t j = 0; j < y.odds.size(); ++j) sum.odds[i + j] += x.odds[i] * y.odds[j];
  }
  while (sum.odds.back() < 1e-70) sum.odds.pop_back();
  for (; sum.odds.front() < 1e-70; ++sum.lowest) sum.odds.erase(sum.odds.begin());
  return sum;
}

Law operator*(const Law& x, const Law& y) {
  std::map<int, double> odds;
  for (std::size_t i = 0; i < x.odds.size(); ++i) {
    for (std::size_t j = 0; j < y.odds.size(); ++j)
      odds[x.value(i) * y.value(j)] += x.odds[i] * y.odds[j];
  }
  return law_of(odds);
}

Law operator-(const Law& x, const Law& y) { return x + y * Law{-1}; }

Law sum_of(int count, const Law& x) {
  if (count == 0) return {};
  const Law half = sum_of(count / 2, x);
  return count % 2 == 0 ? half + half : half + half + x;
}

Law binomial(int eta) { return sum_of(eta, Law{-1, {0.25, 0.5, 0.25}}); }

// The logarithm of the chance that any of `bits` values is outside [low, high].
double log2_outside(const Law& law, int low, int high, int bits) {
  double chance = 0;
  for (std::size_t i = 0; i < law.odds.size(); ++i) {
    if (law.value(i) < low || law.value(i) > high) chance += law.odds[i];
  }
  return std::log2(bits * chance);
}

int compress(int x, int bits) { return ((x << bits) + kKyberQ / 2) / kKyberQ; }
int decompress(int y, int bits) { return (y * kKyberQ + (1 << (bits - 1))) >> bits; }

Law kyber_rounding(int bits) {
  return uniform(kKyberQ, [&](int x) { return decompress(compress(x, bits), bits) - x; });
}

// A difference is taken before Decompress, and so is rounded a third time.
Law kyber_rounding_of_difference(int bits) {
  std::map<int, double> odds;
  const double each = 1.0 / kKyberQ / kKyberQ;
  std::vector<double> counts(2 * kKyberQ);
  for (int x = 0; x < kKyberQ; ++x) {
    for (int y = 0; y < kKyberQ; ++y) {
      ++counts[decompress(compress(x, bits) - compress(y, bits), bits) - (x - y) + kKyberQ];
    }
  }
  for (int i = 0; i < 2 * kKyberQ; ++i) {
    if (counts[i] > 0) odds[i - kKyberQ] = counts[i] * each;
  }
  return law_of(odds);
}

// Both ciphertexts meet the same s and e, so their noise is subtracted before it is multiplied.
double kyber_failure(const ModuleParams& p, bool difference, int bits) {
  const auto fresh = [&](const Law& x) { return difference ? x - x : x; };
  const auto rounding = difference ? kyber_rounding_of_difference : kyber_rounding;
  const Law secret = binomial(p.eta), error = fresh(binomial(kKyberEta2));
  const Law term = secret * fresh(secret) + secret * (error + rounding(p.u_bits));
  // A message bit is q / 2 to within a half, which can cost one more.
  const int room = kKyberQ / 4 - (difference ? 1 : 0);
  return log2_outside(sum_of(p.rank * kDegree, term) + error + rounding(p.v_bits), -room, room,
                      bits);
}

// In units of 1 / q.
double saber_failure(const ModuleParams& p, bool difference, int h2, int bits) {
  constexpr int kUnit = 1 << (kSaberQBits - kSaberPBits);
  const auto fresh = [&](const Law& x) { return difference ? x - x : x; };
  const Law secret = binomial(p.eta);
  const Law rounding = uniform(kUnit, [](int x) { return x - kSaberH1; });
  const Law cut =
      uniform(1 << (kSaberPBits - p.v_bits), [](int x) { return (x - kSaberH1) * kUnit; });
  const Law noise = sum_of(p.rank * kDegree, secret * fresh(rounding) + rounding * fresh(secret));
  // The true sum is a whole number of units of p, so each boundary lies half-way between two.
  const int low = -h2 * kUnit - kUnit / 2;
  return log2_outside(noise + fresh(cut), low, low + (1 << (kSaberQBits - 1)) - 1, bits);
}

double failure(ModuleSet set, bool difference, int bits) {
  const ModuleParams p = params(set);
  if (!p.saber) return kyber_failure(p, difference, bits);
  return saber_failure(p, difference, difference ? kSaberDifferenceH2 : saber_h2(set), bits);
}

TEST(FailureRate, OfOneBlockIsWhatTheSchemesAuthorsGive) {
  constexpr double kPublished[] = {-138.8, -164.8, -174.8, -120, -136, -165};
  for (const ModuleSet set : kModuleSets) {
    EXPECT_NEAR(failure(set, false, kDegree), kPublished[static_cast<int>(set)], 1)
        << params(set).name;
  }
}

// Román et al. saw about one wrong bit in 4,000 comparisons.
TEST(FailureRate, OfLightSaberWithItsUsualRoundingIsWhatThePaperSaw) {
  constexpr ModuleSet kSet = ModuleSet::LightSaber;
  EXPECT_NEAR(saber_failure(params(kSet), true, saber_h2(kSet), 384), std::log2(1.0 / 4000), 1);
}

TEST(FailureRate, OfAComparisonIsAsDocumented) {
  constexpr double kDocumented[] = {-56, -66, -85, -32, -55, -80};
  for (const ModuleSet set : kModuleSets) {
    EXPECT_NEAR(failure(set, true, 384), kDocumented[static_cast<int>(set)], 0.5)
        << params(set).name;
  }
}

}  // namespace
}  // namespace faceveil::kernels::mlwe
