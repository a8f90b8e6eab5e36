// Scalar arithmetic modulo a prime, with which the fast back ends of Kyber and Saber prepare their
// tables and keys. No value but an exponent steers a branch or a division.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/common/ntt.hpp"
#include "kernels/common/secret.hpp"
#include "kernels/mlwe/params.hpp"

namespace faceveil::kernels::mlwe {

// The negacyclic NTT here has `Layers` layers, and so leaves pieces of 256 >> Layers coefficients.
template <std::int32_t Q, int Layers>
struct Field {
  static constexpr int kPieces = 1 << Layers;
  static_assert(Q % (2 * kPieces) == 1);

  // x mod Q, in [-Q/2, Q/2], for |x| < 2^56.
  static constexpr std::int32_t reduce(std::int64_t x) {
    constexpr std::uint64_t kBias = (std::uint64_t{1} << 57) / Q * Q + Q / 2;
    constexpr std::uint64_t kReciprocal = ~std::uint64_t{0} / Q;
    const std::uint64_t positive = x + kBias;
    // The quotient is right, or one too small.
    const auto quotient = static_cast<std::uint64_t>(__uint128_t{positive} * kReciprocal >> 64);
    const std::int32_t excess = static_cast<std::int32_t>(positive - quotient * Q) - Q;
    return excess + ((excess >> 31) & Q) - Q / 2;
  }

  static constexpr std::int32_t multiply(std::int64_t x, std::int64_t y) { return reduce(x * y); }

  static constexpr std::int32_t power(std::int32_t base, std::int32_t exponent) {
    std::int32_t result = 1;
    for (; exponent > 0; exponent /= 2, base = multiply(base, base)) {
      if (exponent % 2 == 1) result = multiply(result, base);
    }
    return result;
  }

  static constexpr std::int32_t inverse(std::int32_t x) { return power(x, Q - 2); }

  // Block j of layer l has the index 2^l + j.
  static constexpr std::array<std::int32_t, kPieces> twiddles(Transform transform) {
    std::int32_t non_square = 2;
    while (power(non_square, Q / 2) == 1) ++non_square;
    const std::int32_t root = power(non_square, Q / (2 * kPieces));
    const std::int32_t base = transform == Transform::Forward ? root : inverse(root);
    std::array<std::int32_t, kPieces> table{};
    for (int i = 0; i < kPieces; ++i) table[i] = power(base, bit_reverse(i, Layers));
    return table;
  }

  using Transformed = Wiped<std::array<std::int32_t, kDegree>>;

  // The transform of f, times scale / 2^Layers: an inverse transform need not divide.
  static Transformed transform_key(std::span<const std::int16_t> f, std::int64_t scale) {
    static constexpr auto kTable = twiddles(Transform::Forward);
    const std::int32_t factor = multiply(reduce(scale), inverse(kPieces));
    Transformed p{};
    for (int i = 0; i < kDegree; ++i) p[i] = multiply(f[i], factor);
    for (int half = kDegree / 2, index = 1; index < kPieces; half /= 2) {
      for (int start = 0; start < kDegree; start += 2 * half, ++index) {
        for (int i = start; i < start + half; ++i) {
          const std::int32_t t = multiply(p[i + half], kTable[index]);
          p[i + half] = reduce(p[i] - t);
          p[i] = reduce(p[i] + t);
        }
      }
    }
    return p;
  }
};

}  // namespace faceveil::kernels::mlwe
