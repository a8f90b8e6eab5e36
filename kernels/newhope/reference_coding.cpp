#include "kernels/newhope/reference_coding.hpp"

#include <algorithm>

#include "kernels/newhope/reference_poly.hpp"

namespace faceveil::kernels::newhope::reference {
namespace {

unsigned bit_at(Bytes bytes, std::size_t position) {
  return (bytes[position / 8] >> (position % 8)) & 1;
}

// Where pack puts one bit of a coefficient.
std::size_t packed_position(std::size_t coefficient, int bits, int bit) {
  const std::size_t in_column = coefficient / kColumns * bits + bit;
  return (in_column / 16 * kColumns + coefficient % kColumns) * 16 + in_column % 16;
}

// 1 if x < y, else 0, for values below 2^31, without a branch.
std::uint32_t is_less(std::uint32_t x, std::uint32_t y) { return (x - y) >> 31; }

}  // namespace

void pack(const Poly& p, int bits, std::span<std::uint8_t> out) {
  std::ranges::fill(out, 0);
  for (std::size_t i = 0; i < p.size(); ++i) {
    for (int bit = 0; bit < bits; ++bit) {
      const std::size_t position = packed_position(i, bits, bit);
      out[position / 8] |= ((p[i] >> bit) & 1) << (position % 8);
    }
  }
}

Poly unpack(Bytes packed, int bits) {
  Poly p(packed.size() * 8 / bits);
  for (std::size_t i = 0; i < p.size(); ++i) {
    for (int bit = 0; bit < bits; ++bit) {
      p[i] |= bit_at(packed, packed_position(i, bits, bit)) << bit;
    }
  }
  return p;
}

Poly compress(Poly p, int bits) {
  if (bits == kQBits) return p;
  // round(x * 2^bits / q). The reciprocal stands in for a division, as in poly.cpp.
  constexpr std::uint64_t kReciprocal = (std::uint64_t{1} << 42) / kQ + 1;
  for (std::uint16_t& x : p) x = (((x << bits) + kQ / 2) * kReciprocal >> 42) & ((1 << bits) - 1);
  return p;
}

Poly decompress(Poly p, int bits) {
  if (bits == kQBits) return p;
  for (std::uint16_t& x : p) x = (x * kQ + (1 << (bits - 1))) >> bits;
  return p;
}

Poly encode(Bytes message) { return unpack(message, 1) * Poly(message.size() * 8, kQ / 2); }

void decode(Poly p, std::span<std::uint8_t> message) {
  for (std::uint16_t& x : p) x = is_less(kQ / 4, x) & is_less(x, kQ - kQ / 4);
  pack(p, 1, message);
}

std::vector<Poly> noise(const Params& set, Bytes coin, int count) {
  constexpr std::size_t kBlockBytes = 64;
  SecretVector<std::uint8_t> stream(count * set.blocks_per_poly() * kBlockBytes);
  chacha20(coin, stream);

  std::vector<Poly> polys;
  for (int poly = 0; poly < count; ++poly) {
    // Counting 2k bits and subtracting k gives the law of k bits minus k others.
    Poly ones(set.n);
    for (int i = 0; i < set.n; ++i) {
      const int row = i / kColumns;
      const std::size_t block =
          poly * set.blocks_per_poly() + row / set.rows_per_block() * kColumns + i % kColumns;
      const std::size_t first = block * kBlockBytes * 8 + row % set.rows_per_block() * 2 * set.k;
      for (int bit = 0; bit < 2 * set.k; ++bit) ones[i] += bit_at(stream, first + bit);
    }
    polys.push_back(std::move(ones) - Poly(set.n, set.k));
  }
  return polys;
}

}  // namespace faceveil::kernels::newhope::reference
