// What a device and its authority both derive from a challenge and the device's nonce.
#pragma once

#include "host/puf/messages.hpp"
#include "host/puf/search.hpp"

namespace faceveil::host::puf {

// Bit i is the state of the handshake's cell i.
using CellBits = kernels::SecretBytes<kernels::seed_search::kSeedCells / 8>;

class Handshake {
 public:
  // The pool must have at least 256 cells.
  Handshake(Bytes pool, const Challenge& challenge, const Nonce& device_nonce);

  // Distinct, and all in the pool. Neither side alone can steer them.
  const std::vector<std::uint32_t>& cells() const { return cells_; }
  // From a readout, or from the enrolled image: either has the pool's size.
  CellBits read(Bytes memory) const;

  KeyPair key_pair(const CellBits& bits) const;

  // The search around the enrolled bits for those that gave this key.
  SecretSearch search(const CellBits& enrolled, Bytes public_key) const;
  // Whether a candidate gives the whole key, and not only the hash in it.
  bool confirm(const CellBits& enrolled, std::uint64_t candidate, Bytes public_key) const;

 private:
  DeviceScheme scheme_;
  std::array<std::uint64_t, kernels::seed_search::SeedSearch::kPrefixWords> prefix_{};
  std::vector<std::uint32_t> cells_;
};

inline CellBits flipped(CellBits bits, const kernels::seed_search::Flips& flips) {
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] ^= bytes_of(flips)[i];
  return bits;
}

// Flips exactly so many, at secret random places.
void add_noise(CellBits& bits, int flips);

}  // namespace faceveil::host::puf
