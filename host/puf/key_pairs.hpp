// Key pairs from a 32-byte seed, and where each scheme's public key betrays a wrong seed early.
#pragma once

#include <vector>

#include "faceveil/device_keys.hpp"
#include "host/base/hashing.hpp"
#include "kernels/seed_search/candidates.hpp"

namespace faceveil::host::puf {

using ByteString = std::vector<std::uint8_t>;
using SecretString = kernels::SecretVector<std::uint8_t>;

struct KeyPair {
  ByteString public_key;
  // ML-DSA's and ML-KEM's seeds, which stand for their keys; the whole of Saber's KEM key.
  SecretString private_key;
};

KeyPair generate_key_pair(DeviceScheme scheme, const SecretDigest& seed);

std::size_t public_key_bytes(DeviceScheme scheme);

// Sets the second hash of a search, and its target.
void aim(kernels::seed_search::SeedSearch& search, DeviceScheme scheme, Bytes public_key);

}  // namespace faceveil::host::puf
