// ML-DSA's ring, which its key generation and its signatures share. Algorithms are those of FIPS
// 204.
#pragma once

#include "kernels/mlwe/reference_mldsa.hpp"
#include "kernels/mlwe/reference_ring.hpp"

namespace faceveil::kernels::mlwe::reference::mldsa {

inline constexpr std::uint32_t kModulus = 8380417;
inline constexpr int kEta = 2, kDroppedBits = 13;
inline constexpr int kT1Bits = 23 - kDroppedBits, kEtaBits = 3;

// Coefficients in [0, q).
using WideRing = Wiped<std::array<std::uint32_t, kDegree>>;

// x mod q, for x < 2q.
constexpr std::uint32_t fold(std::uint32_t x) {
  x -= kModulus;
  return x + (kModulus & (0 - (x >> 31)));
}

// x y mod q with no division, whose time may depend on its operands. The product is below 2^46, and
// the quotient's estimate is short by less than 2^16 / q + 2^46 / 2^54 + 1 < 2.
constexpr std::uint32_t multiply(std::uint32_t x, std::uint32_t y) {
  constexpr std::uint64_t kReciprocal = (std::uint64_t{1} << 54) / kModulus;
  const std::uint64_t product = std::uint64_t{x} * y;
  return fold(product - ((product >> 16) * kReciprocal >> 38) * kModulus);
}

WideRing ntt(WideRing w);
WideRing inverse_ntt(WideRing w);
WideRing matrix_entry(Bytes rho, std::uint8_t row, std::uint8_t column);
// `centre` less each coefficient, which is how keys store signed ones.
WideRing widen(const Ring& stored, std::uint32_t centre);

}  // namespace faceveil::kernels::mlwe::reference::mldsa
