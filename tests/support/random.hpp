// Seeded test data.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "kernels/newhope/params.hpp"

namespace faceveil::test {

inline std::vector<std::uint8_t> random_bytes(std::size_t count, std::mt19937& random) {
  std::vector<std::uint8_t> bytes(count);
  for (std::uint8_t& byte : bytes) byte = random();
  return bytes;
}

inline kernels::newhope::Poly random_poly(std::size_t n, std::mt19937& random) {
  kernels::newhope::Poly p(n);
  for (std::uint16_t& x : p) x = random() % kernels::newhope::kQ;
  return p;
}

}  // namespace faceveil::test
