// How the kernels hold constants: as fractions of q, four rows to a load.
#pragma once

#include <cstdint>

#include "kernels/newhope/params.hpp"

namespace faceveil::kernels::newhope::cuda {

// ceil(w * 2^32 / q), for w in [0, q). `w` may be secret, so there is no division: 2^32 / q is
// split into its whole part and a remainder, whose share is found with a reciprocal.
constexpr std::uint32_t fraction(std::uint32_t w) {
  constexpr std::uint64_t kOne = std::uint64_t{1} << 32;
  constexpr std::uint64_t kReciprocal = (std::uint64_t{1} << 42) / kQ + 1;
  return w * (kOne / kQ) + ((w * (kOne % kQ) + kQ - 1) * kReciprocal >> 42);
}

// Each has n words. Row 32t + i of a twiddle table is number i (2^l + j) of transposed tile t.
// B and S are divided by n, so that the inverse transform need not.
enum Table { kForwardTwiddles, kInverseTwiddles, kKeyA, kKeyB, kKeyS, kTableCount };

constexpr int table_word(int n, Table table, int row, int column) {
  return table * n + (row / 4 * kColumns + column) * 4 + row % 4;
}

}  // namespace faceveil::kernels::newhope::cuda
