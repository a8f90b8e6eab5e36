// The tables and the bounds of the 16-bit arithmetic behind Kyber and Saber.
//
// A polynomial is 32 rows of eight coefficients, and a row fills 128 bits, so a vector holds the
// same row of one, two or four ciphertexts. The NTT stops after six layers, at pieces of four
// coefficients. A key multiplies each piece as a 4×4 matrix that is made once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/mlwe/field.hpp"

namespace faceveil::kernels::mlwe::simd {

inline constexpr int kRowLanes = 8;
inline constexpr int kRingRows = kDegree / kRowLanes;
// Saber's moduli are powers of two, so its products are found over the integers, from their
// residues modulo Kyber's prime and this one.
inline constexpr int kSecondPrime = 7681;

template <class T>
struct alignas(16) Row {
  T of[16 / sizeof(T)];
};

struct RowFactor {
  Row<std::int16_t> scaled;  // w * 2^16 mod q, centred
  Row<std::int16_t> twin;    // scaled / q mod 2^16
};

// For one transformed row: what its pairs of lanes are multiplied by, as they lie and with the
// pairs of each piece swapped, to give the even and the odd coefficients.
struct KeyRow {
  Row<std::int16_t> even[2], odd[2];
};

// Bounds are on absolute values.
template <int Q>
struct Prime {
  using F = Field<Q, 6>;
  static constexpr int kLimit = 32767;

  static constexpr auto kInverse = [] {  // of q, mod 2^16, by Newton's method
    std::uint32_t x = Q;
    for (int i = 0; i < 4; ++i) x *= 2 - Q * x;
    return static_cast<std::int16_t>(x);
  }();

  // Montgomery's (sum - m * q) / 2^16, with |m| <= 2^15, where the sum is of `terms` products of a
  // value and a centred factor.
  static constexpr int product_max(int x_max, int terms = 1) {
    return static_cast<int>((std::int64_t{terms} * x_max * (Q / 2) + 32768 * Q) / 65536);
  }

  // A reduction takes off q * round(x * kRoughFactor / 2^15). The factor's own error is worth at
  // most the second term.
  static constexpr int kRoughFactor = (32768 + Q / 2) / Q;
  static constexpr int kRoughMax =
      Q / 2 + 1 + std::max(kRoughFactor * Q - 32768, 32768 - kRoughFactor * Q);

  // The forward transform never reduces.
  static constexpr int transformed_max(int x_max) {
    for (int layer = 0; layer < 6; ++layer) x_max += product_max(x_max);
    return x_max;
  }

  static constexpr void set(RowFactor& factor, int lane, int w) {
    factor.scaled.of[lane] = static_cast<std::int16_t>(F::multiply(w, 65536));
    factor.twin.of[lane] = static_cast<std::int16_t>(factor.scaled.of[lane] * kInverse);
  }

  static constexpr RowFactor uniform(int w) {
    RowFactor factor{};
    for (int lane = 0; lane < kRowLanes; ++lane) set(factor, lane, w);
    return factor;
  }

  // The last layer works on two rows at once, whose first halves are in one vector and whose second
  // halves are in another. They stay so while transformed.
  static constexpr std::array<RowFactor, 48> twiddles(Transform transform) {
    const auto w = F::twiddles(transform);
    std::array<RowFactor, 48> table{};
    for (int i = 0; i < 48; ++i) {
      for (int lane = 0; lane < kRowLanes; ++lane) {
        set(table[i], lane, w[i < 32 ? i : 2 * i - 32 + lane / 4]);
      }
    }
    return table;
  }

  // kRingRows rows for each polynomial.
  static SecretVector<KeyRow> prepare_key(std::span<const std::int16_t> polys) {
    static constexpr auto kForward = F::twiddles(Transform::Forward);
    SecretVector<KeyRow> rows(polys.size() / kRowLanes);
    for (std::size_t start = 0; start < polys.size(); start += kDegree) {
      const auto p = F::transform_key(polys.subspan(start, kDegree), 65536);
      for (int row = 0; row < kRingRows; ++row) {
        KeyRow& key = rows[start / kRowLanes + row];
        for (int lane = 0; lane < kRowLanes; ++lane) {
          // The piece is taken modulo x^4 - zeta.
          const int piece = row / 2 * 4 + lane / 4 * 2 + row % 2;
          const int zeta = kForward[32 + piece / 2] * (piece % 2 == 0 ? 1 : -1);
          const auto entry = [&](int to, int from) {
            const int value = p[4 * piece + (to - from + 4) % 4];
            return static_cast<std::int16_t>(to >= from ? value : F::multiply(value, zeta));
          };
          for (int swapped = 0; swapped < 2; ++swapped) {
            key.even[swapped].of[lane] = entry(lane & 2, (lane & 3) ^ (2 * swapped));
            key.odd[swapped].of[lane] = entry((lane & 2) + 1, (lane & 3) ^ (2 * swapped));
          }
        }
      }
    }
    return rows;
  }
};

// Which of the eight rows in registers the inverse transform reduces, a bit for each. Made at
// compile time by following each row's bound, so that no input can overflow.
struct InversePlan {
  unsigned before_layer[6];  // in the order in which they run
  unsigned before_swap, between_passes, at_end;
  int output_max;
};

template <int Q>
constexpr InversePlan plan_inverse(int input_max, int output_limit) {
  using P = Prime<Q>;
  std::array<int, 8> max{};
  max.fill(input_max);
  const auto layer = [&](int distance) {
    unsigned reduced = 0;
    for (int x = 0; x < 8; ++x) {
      if ((x & distance) != 0) continue;
      const int y = x + distance;
      while (max[x] + max[y] > P::kLimit) {
        const int larger = max[x] > max[y] ? x : y;
        reduced |= 1U << larger;
        max[larger] = P::kRoughMax;
      }
      max[x] += max[y];
      max[y] = P::product_max(max[x]);
    }
    return reduced;
  };
  // Where rows change places, each takes the largest bound.
  const auto level = [&](int limit) {
    unsigned reduced = 0;
    for (int row = 0; row < 8; ++row) {
      if (max[row] <= std::max(limit, P::kRoughMax)) continue;
      reduced |= 1U << row;
      max[row] = P::kRoughMax;
    }
    max.fill(std::ranges::max(max));
    return reduced;
  };

  InversePlan plan{};
  plan.before_layer[0] = layer(1);
  plan.before_swap = level(P::kLimit / 8);
  plan.before_layer[1] = layer(1);
  plan.before_layer[2] = layer(2);
  plan.between_passes = level(P::kLimit / 8);
  for (int i = 0; i < 3; ++i) plan.before_layer[3 + i] = layer(1 << i);
  plan.at_end = level(output_limit);
  plan.output_max = max[0];
  return plan;
}

}  // namespace faceveil::kernels::mlwe::simd
