// Constants for 16-bit Montgomery multiplication, and the bounds of the lazy arithmetic.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/newhope/roots.hpp"

namespace faceveil::kernels::newhope::simd {

inline constexpr int kQInverse = 53249;  // mod 2^16
static_assert(kQ * kQInverse % 65536 == 1);

// A row of constants to multiply by.
struct alignas(64) Factors {
  std::int16_t scaled[kColumns];  // w * 2^16 mod q, centred
  std::int16_t twin[kColumns];    // scaled / q mod 2^16

  // `w` is in [0, q), and may be secret: no branch and no division.
  constexpr void set(int column, int w) {
    constexpr std::uint64_t kReciprocal = (std::uint64_t{1} << 42) / kQ + 1;
    const int product = w * (65536 % kQ);
    const int centred = product - static_cast<int>((product + kQ / 2) * kReciprocal >> 42) * kQ;
    scaled[column] = static_cast<std::int16_t>(centred);
    twin[column] = static_cast<std::int16_t>(centred * kQInverse);
  }
};

// Bounds are on absolute values. A lane holds 2.67 q, so sums must be reduced every few layers.
inline constexpr int kLaneMax = 32767;

// Barrett's quotient is round(x / q) with an error below 2^-14, worth less than 1 in the result.
inline constexpr int kBarrettFactor = (1 << 28) / kQ + 1;
inline constexpr int kReducedMax = kQ / 2 + 1;

// The product is (x * scaled - m * q) / 2^16, with |scaled| <= q / 2 and |m| <= 2^15.
constexpr int product_max(int x_max) { return (x_max * (kQ / 2) + 32768 * kQ) / 65536; }

// Which rows to reduce in one pass of a transform down the columns. Made at compile time by
// following each row's bound, so that no input can overflow.
struct Plan {
  Transform transform;
  int rows;
  std::array<std::uint64_t, 6> before_layer{};  // a bit for each row
  std::uint64_t at_end = 0;
  int output_max = 0;
};

constexpr Plan plan_pass(Transform transform, int rows, int input_max, int output_limit) {
  Plan plan{transform, rows};
  std::array<int, 64> max{};
  max.fill(input_max);
  const int layers = log2(rows);
  for (int step = 0; step < layers; ++step) {
    const int layer = transform == Transform::Forward ? step : layers - 1 - step;
    const int distance = rows >> (layer + 1);
    const auto reduce = [&](int row) {
      plan.before_layer[layer] |= std::uint64_t{1} << row;
      max[row] = kReducedMax;
    };
    for (int x = 0; x < rows; ++x) {
      if ((x & distance) != 0) continue;
      const int y = x + distance;
      if (transform == Transform::Forward) {
        // Reducing x first is half the work of reducing both results.
        const int limit = step == layers - 1 ? output_limit : kLaneMax;
        if (max[x] + product_max(max[y]) > limit) reduce(x);
        max[x] = max[y] = max[x] + product_max(max[y]);
      } else {
        while (max[x] + max[y] > kLaneMax) reduce(max[x] > max[y] ? x : y);
        max[x] += max[y];
        max[y] = product_max(max[x]);
      }
    }
  }
  for (int row = 0; row < rows; ++row) {
    if (max[row] > output_limit) {
      plan.at_end |= std::uint64_t{1} << row;
      max[row] = kReducedMax;
    }
    plan.output_max = std::max(plan.output_max, max[row]);
  }
  return plan;
}

// One row of factors for each twiddle of a pass; entry 0 is unused.
template <int N>
struct Twiddles {
  std::array<Factors, N / kColumns> across_rows;
  std::array<Factors, kColumns> within_rows[N / kTile];  // for each transposed tile
};

template <int N>
constexpr Twiddles<N> make_twiddles(Transform transform) {
  constexpr int kRows = N / kColumns;
  Twiddles<N> table{};
  for (int index = 1; index < kRows; ++index) {
    const int w = twiddle(transform, index);
    for (int column = 0; column < kColumns; ++column) table.across_rows[index].set(column, w);
  }
  for (int row = 0; row < kRows; ++row) {
    for (int local = 1; local < kColumns; ++local) {
      table.within_rows[row / kColumns][local].set(
          row % kColumns, twiddle(transform, index_within_row(kRows, row, local)));
    }
  }
  return table;
}

template <int N, Transform T>
inline constexpr Twiddles<N> kTwiddles = make_twiddles<N>(T);

}  // namespace faceveil::kernels::newhope::simd
