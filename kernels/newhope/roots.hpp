// The roots of unity behind every back end's twiddle tables. Nothing here is secret.
#pragma once

#include <array>
#include <bit>

#include "kernels/common/ntt.hpp"
#include "kernels/newhope/params.hpp"

namespace faceveil::kernels::newhope {

constexpr int power(int base, int exponent) {
  int result = 1;
  for (; exponent > 0; exponent /= 2, base = base * base % kQ) {
    if (exponent % 2 == 1) result = result * base % kQ;
  }
  return result;
}

constexpr int inverse(int x) { return power(x, kQ - 2); }

// A primitive 4096th root of unity. Its square is NewHope's 7, the root for n = 1024, so one table
// serves both sizes.
inline constexpr int kPsi = 5846;
static_assert(power(kPsi, 2) == 7 && power(kPsi, 2048) == kQ - 1);

// The twiddle of block j of layer l, whose butterflies span n / 2^l coefficients, has the index
// 2^l + j. The negacyclic twist is merged in.
constexpr int twiddle(Transform transform, int index) {
  const int exponent = bit_reverse(index, 11);
  return power(kPsi, transform == Transform::Forward ? exponent : 4096 - exponent);
}

}  // namespace faceveil::kernels::newhope
