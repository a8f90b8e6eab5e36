// What the two fast back ends of Kyber and Saber both need to know of streams and packed words.
#pragma once

#include <cstdint>

#include "kernels/common/primitives.hpp"
#include "kernels/mlwe/params.hpp"

namespace faceveil::kernels::mlwe {

// A block's noise is one string: the secret vector's bytes, then for Kyber those of the rank + 1
// errors. Saber squeezes it from SHAKE128 of the coins. Kyber squeezes each polynomial from
// SHAKE256 of the coins and that polynomial's number.
struct NoiseLayout {
  explicit constexpr NoiseLayout(const ModuleParams& p)
      : saber(p.saber),
        rank(p.rank),
        secret_words(8 * p.eta),
        streams(saber ? 1 : 2 * rank + 1),
        rate_words(saber ? kShake128RateWords : kShakeRateWords) {}

  // In 64-bit words.
  constexpr int start_of_poly(int poly) const {
    return poly < rank ? poly * secret_words : rank * secret_words + (poly - rank) * 8 * kKyberEta2;
  }
  constexpr int start_of_stream(int stream) const {
    return start_of_poly(saber ? stream * rank : stream);
  }
  constexpr int words() const { return start_of_stream(streams); }
  // What follows the coins in the input of a stream.
  constexpr std::uint64_t suffix(int stream) const {
    return saber ? kShakePadStart : kShakePadStart << 8 | stream;
  }

  bool saber;
  int rank, secret_words, streams, rate_words;
};

// No coefficient of a key's row times a small vector is larger, over the integers.
constexpr int largest_product(const ModuleParams& p, int largest_factor) {
  return p.rank * kDegree * p.eta * largest_factor;
}

// Subtracts packed values a 32-bit word at a time, without unpacking them.
struct WordMasks {
  std::uint32_t tops;     // the highest bit of each value
  std::uint32_t earlier;  // of the 16 bits before the word, those of the value that runs into it
};

// Bits 0, `bits`, 2 `bits` and so on.
constexpr std::uint32_t one_in_every(int bits) {
  std::uint32_t ones = 0;
  for (int bit = 0; bit < 32; bit += bits) ones |= 1U << bit;
  return ones;
}

template <int Bits>
constexpr WordMasks polynomial_masks(unsigned word) {
  constexpr std::uint32_t kOnes = one_in_every(Bits);
  const unsigned done = word * 32 % Bits;
  return {kOnes << (Bits - 1 - done), 0xffffU & ~(0xffffU >> done)};
}

template <ModuleSet S>
constexpr WordMasks word_masks(unsigned word) {
  constexpr ModuleParams kSet = params(S);
  constexpr unsigned kUWords = kSet.u_bytes() / 4;
  return word < kUWords ? polynomial_masks<kSet.u_bits>(word)
                        : polynomial_masks<kSet.v_bits>(word - kUWords);
}

}  // namespace faceveil::kernels::mlwe
