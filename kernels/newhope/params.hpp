// What all three NewHope back ends agree on. docs/formats/packets.md specifies the same in prose.
//
// A polynomial is read as rows of 32 coefficients. A column is what one CUDA thread or one SIMD
// lane holds, so noise is drawn, and bits are packed, down the columns.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/common/secret.hpp"

namespace faceveil::kernels::newhope {

static_assert(std::endian::native == std::endian::little, "words are stored as they lie in memory");

inline constexpr int kQ = 12289;
inline constexpr int kQBits = 14;
inline constexpr int kColumns = 32;
inline constexpr int kTile = kColumns * kColumns;
inline constexpr std::size_t kCoinBytes = 32;

// The paper's own sets decrypt wrongly too often to be safe, and serve the benchmark only.
enum class Set { NewHope1024, NewHope2048, Paper1024, Paper2048 };
inline constexpr Set kSets[] = {Set::NewHope1024, Set::NewHope2048, Set::Paper1024, Set::Paper2048};
constexpr bool is_paper(Set set) { return set >= Set::Paper1024; }

struct Params {
  std::string_view name;
  int n;
  int k;  // noise lies in [-k, k]
  int c2_bits;

  constexpr int rows() const { return n / kColumns; }
  constexpr std::size_t group_bytes() const { return n / 8; }
  constexpr std::size_t c1_bytes() const { return group_bytes() * kQBits; }
  constexpr std::size_t c2_bytes() const { return group_bytes() * c2_bits; }
  constexpr std::size_t sealed_bytes() const { return c1_bytes() + c2_bytes(); }
  constexpr std::size_t groups_for(std::size_t bytes) const {
    return (bytes + group_bytes() - 1) / group_bytes();
  }
  // One 64-byte ChaCha20 block gives a column this many rows of noise.
  constexpr int rows_per_block() const { return 256 / k; }
  constexpr int blocks_per_poly() const { return n / rows_per_block(); }
};

constexpr Params params(Set set) {
  switch (set) {
    case Set::NewHope1024:
      return {"newhope1024", 1024, 8, 4};
    case Set::NewHope2048:
      return {"newhope2048", 2048, 4, 4};
    case Set::Paper1024:
      return {"paper1024", 1024, 16, kQBits};
    case Set::Paper2048:
      break;
  }
  return {"paper2048", 2048, 16, kQBits};
}

// Coefficients in [0, q).
using Poly = SecretVector<std::uint16_t>;

// All three in the NTT domain, with b = a∘s + e. A key that only encrypts has an empty s.
struct Key {
  Set set = Set::NewHope1024;
  Poly a, b, s;
};

// Consecutive groups of a batch that belong to one record. The coin of its i-th group m is the
// first 32 bytes of SHAKE256(prefix, first_index + i, m), as the Fujisaki-Okamoto transform wants.
struct GroupRange {
  static constexpr int kPrefixWords = 6;

  std::uint64_t prefix[kPrefixWords];  // secret
  std::uint64_t first_index;
  std::uint32_t start;  // the place of its first group in the batch
  std::uint32_t groups;
};

}  // namespace faceveil::kernels::newhope
