// Choosing at random among secret cells, with no branch or index that depends on them.
#pragma once

#include "host/base/hashing.hpp"

namespace faceveil::host::puf {

// 1 if x < y, else 0. Both must be below 2^31.
constexpr std::uint32_t is_below(std::uint32_t x, std::uint32_t y) { return (x - y) >> 31; }

constexpr std::uint32_t bit_of(Bytes bytes, std::size_t cell) {
  return bytes[cell / 8] >> cell % 8 & 1;
}

// A word for each of so many cells.
inline kernels::SecretVector<std::uint32_t> random_words(const SecretDigest& key,
                                                         std::size_t count) {
  kernels::SecretVector<std::uint32_t> words(count);
  kernels::chacha20(key, {reinterpret_cast<std::uint8_t*>(words.data()), 4 * count});
  return words;
}

// Takes exactly `wanted` of the `left` items that it is offered, and any such set is as likely.
struct Sampler {
  // `offered` and the result are 0 or 1.
  constexpr std::uint32_t take(std::uint32_t offered, std::uint32_t random) {
    const std::uint32_t taken = offered & is_below(std::uint64_t{random} * left >> 32, wanted);
    wanted -= taken;
    left -= offered;
    return taken;
  }

  std::uint32_t wanted, left;
};

}  // namespace faceveil::host::puf
