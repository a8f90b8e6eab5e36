// A thread's 16 adjacent values of a packed polynomial. Their places in its words are the same for
// every thread, so a value costs one mask, and its shift goes into the arithmetic that follows.
#pragma once

#include "kernels/common/stream.hpp"

#include <cstdint>

namespace faceveil::kernels::mlwe::cuda {

// A value times 2^shift.
struct PlacedValue {
  std::uint32_t word;
  int shift;
};

template <int Bits>
class Neighbours {
 public:
  __device__ __forceinline__ Neighbours(const std::uint32_t* polynomial, unsigned thread) {
    const std::uint32_t* own = polynomial + thread * Bits / 2;
#pragma unroll
    for (int i = 0; i < kWords; ++i) words_[i] = own[i];
    if constexpr (Bits % 2 == 1) {
      // An odd thread's values start in the middle of a word.
#pragma unroll
      for (int i = 0; i < kWords; ++i) words_[i] = window(i, thread % 2 * 16);
    }
  }

  __device__ __forceinline__ PlacedValue value(int i) const {
    return {holder(i) & mask(i), shift(i)};
  }

  // Modulo 2^Bits.
  __device__ __forceinline__ PlacedValue minus(const Neighbours& other, int i) const {
    return {(holder(i) - other.value(i).word) & mask(i), shift(i)};
  }

 private:
  static constexpr int kWords = (Bits + 1) / 2;

  // A value that runs over two words is fetched with the half-words on either side of the break.
  static constexpr int start(int i) { return i * Bits % 32 + Bits > 32 ? 16 : 0; }
  static constexpr int shift(int i) { return i * Bits % 32 - start(i); }
  static constexpr std::uint32_t mask(int i) { return ((1U << Bits) - 1) << shift(i); }

  __device__ __forceinline__ std::uint32_t window(int word, unsigned start) const {
    return __funnelshift_r(words_[word], word + 1 < kWords ? words_[word + 1] : 0, start);
  }
  __device__ __forceinline__ std::uint32_t holder(int i) const {
    return start(i) == 0 ? words_[i * Bits / 32] : window(i * Bits / 32, start(i));
  }

  std::uint32_t words_[kWords];
};

}  // namespace faceveil::kernels::mlwe::cuda
