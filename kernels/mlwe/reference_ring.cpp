#include "kernels/mlwe/reference_ring.hpp"

#include <stdexcept>

namespace faceveil::kernels::mlwe::reference {

void write_rings(std::span<const Ring> rings, int bits, std::span<std::uint8_t> out) {
  require_size(out, rings.size() * kBlockBytes * bits);
  auto next = out.begin();
  std::uint32_t pending = 0;
  int held = 0;
  for (const Ring& ring : rings) {
    for (const std::uint32_t x : ring) {
      pending |= (x & ((1U << bits) - 1)) << held;
      for (held += bits; held >= 8; held -= 8, pending >>= 8) *next++ = pending;
    }
  }
}

Rings read_rings(Bytes in, int bits) {
  Rings rings(in.size() / (kBlockBytes * bits));
  auto next = in.begin();
  std::uint32_t pending = 0;
  int held = 0;
  for (Ring& ring : rings) {
    for (std::uint16_t& x : ring) {
      for (; held < bits; held += 8) pending |= std::uint32_t{*next++} << held;
      x = pending & ((1U << bits) - 1);
      pending >>= bits;
      held -= bits;
    }
  }
  return rings;
}

Ring centred_binomial(Bytes in, int eta, int q) {
  Ring ring = read_rings(in, 2 * eta).front();
  for (std::uint16_t& x : ring) {
    int sum = 0;
    for (int i = 0; i < eta; ++i) sum += ((x >> i) & 1) - ((x >> (eta + i)) & 1);
    x = sum + ((sum >> 31) & q);
  }
  return ring;
}

void require_size(Bytes bytes, std::size_t size) {
  if (bytes.size() != size) throw std::invalid_argument("a lattice operand has the wrong size");
}

}  // namespace faceveil::kernels::mlwe::reference
