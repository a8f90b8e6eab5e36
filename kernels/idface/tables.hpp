// What the SIMD and CUDA back ends of idface multiply by, in Montgomery's form.
//
// Their transforms have constant geometry: every forward layer pairs places i and i + n/2 and
// writes to 2i and 2i + 1, and every inverse layer undoes that. So one loop serves all layers and
// any width of vector, and after the last layer the order is that of the reference.
#pragma once

#include <memory>

#include "kernels/idface/params.hpp"

namespace faceveil::kernels::idface {

// The twiddles of the first layers repeat up to the width of the widest vector.
inline constexpr int kWidest = 16, kShortLayers = 4;

constexpr int twiddle_place(int layer, int butterfly) {
  return layer < kShortLayers ? kN + layer * kWidest + butterfly % kWidest
                              : (1 << layer) + (butterfly & ((1 << layer) - 1));
}

inline constexpr std::uint32_t kQInverse = 151007233;
static_assert(kQ * kQInverse == 1);

// For each w: scaled = w * 2^32 mod q, and twin = scaled / q mod 2^32. Then x * scaled and
// (x * twin mod 2^32) * q share their low halves, and their high halves, both below q, differ by
// x * w mod q.
struct alignas(64) Factors {
  std::uint32_t scaled[kN + kShortLayers * kWidest], twin[kN + kShortLayers * kWidest];
};

// b and s are divided by n, so that an inverse transform need not divide. The constant
// coefficient of a product with either is then just the sum of its transformed words.
struct Tables {
  Factors forward, inverse, a, b, s;
};

std::unique_ptr<const Wiped<Tables>> make_tables(const Key& key);

}  // namespace faceveil::kernels::idface
