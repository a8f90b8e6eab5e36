// The modulus and the tables of the Kyber and Saber kernels.
//
// Every product in both schemes has one small factor, so over the integers it is below 2^24. One
// NTT modulo a prime near 2^25 therefore finds it exactly, for all six sets.
#pragma once

#include <cstdint>

#include "kernels/mlwe/batch.hpp"
#include "kernels/mlwe/field.hpp"

namespace faceveil::kernels::mlwe::cuda {

inline constexpr int kWideBits = 25;
inline constexpr std::int32_t kWidePrime = (1 << kWideBits) - 4095;
using WideField = Field<kWidePrime, 8>;

// A half-warp of 16 threads holds a polynomial, 16 coefficients each.
inline constexpr int kHalfWarp = 16;

struct WideFactor {
  std::int32_t w;         // centred
  std::int32_t fraction;  // w * 2^32 / p, rounded towards zero
};

constexpr WideFactor wide_factor(std::int32_t w) {
  return {w, static_cast<std::int32_t>(w * (std::int64_t{1} << 32) / kWidePrime)};
}

// For four layers; entry 0 is unused.
struct WideTwiddles {
  WideFactor of[kHalfWarp];
};

constexpr WideTwiddles first_twiddles(Transform transform) {
  const auto all = WideField::twiddles(transform);
  WideTwiddles table{};
  for (int i = 0; i < kHalfWarp; ++i) table.of[i] = wide_factor(all[i]);
  return table;
}

// Places in the table, in words. Each part gives a thread four words at a time, next to those of
// its neighbours: its twiddles for the last four layers, then its share of each transformed
// polynomial.
inline constexpr int kForwardAt = 0, kInverseAt = 2 * kDegree, kSecretAt = 4 * kDegree;
constexpr int public_at(int rank) { return kSecretAt + rank * kDegree; }

// To be copied to the device.
SecretVector<std::int32_t> module_tables(const ModuleKey& key);

}  // namespace faceveil::kernels::mlwe::cuda
