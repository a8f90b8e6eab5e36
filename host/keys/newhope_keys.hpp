// NewHope key pairs from their seeds, and public keys as bytes.
#pragma once

#include <vector>

#include "host/keys/keys.hpp"

namespace faceveil::host {

struct NewHopePair {
  kernels::newhope::Key key;
  std::vector<std::uint8_t> public_bytes;  // the seed of a, and b packed
};

NewHopePair derive_newhope_pair(Scheme scheme, Bytes seed);

// Throws Error unless these are the bytes of a public key.
kernels::newhope::Key read_newhope_public(Scheme scheme, Bytes public_bytes);

}  // namespace faceveil::host
