// What every number-theoretic transform needs for its tables.
#pragma once

#include <bit>

namespace faceveil::kernels {

constexpr int log2(int power_of_two) { return std::countr_zero<unsigned>(power_of_two); }

constexpr int bit_reverse(int x, int bits) {
  int reversed = 0;
  for (int i = 0; i < bits; ++i) reversed = reversed * 2 + ((x >> i) & 1);
  return reversed;
}

enum class Transform { Forward, Inverse };

// The last layers of a transform stay within a row. Fast back ends transpose first, and do them
// down the columns. This is the index of the twiddle that is number `local` (2^l + j) within `row`.
constexpr int index_within_row(int rows, int row, int local) {
  const int first = static_cast<int>(std::bit_floor<unsigned>(local));
  return (rows + row) * first + (local - first);
}

}  // namespace faceveil::kernels
