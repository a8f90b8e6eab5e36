// ML-KEM of FIPS 203, in its byte formats. `set` is one of the Kyber sets. These are the standard's
// internal algorithms with its input checks: the caller supplies d, z and m, 32 random bytes each.
#pragma once

#include <vector>

#include "kernels/common/openssl.hpp"
#include "kernels/common/secret.hpp"
#include "kernels/mlwe/params.hpp"

namespace faceveil::host {

using SharedSecret = kernels::SecretBytes<32>;

struct Encapsulation {
  SharedSecret secret;
  std::vector<std::uint8_t> ciphertext;
};

namespace mlkem {

using kernels::Bytes;
using kernels::mlwe::ModuleSet;

struct KeyPair {
  std::vector<std::uint8_t> ek;
  kernels::SecretVector<std::uint8_t> dk;
};

KeyPair generate_key(ModuleSet set, Bytes d, Bytes z);

// Throws Error if `ek` fails the checks of section 7.2.
Encapsulation encapsulate(ModuleSet set, Bytes ek, Bytes m);

// Throws Error if `dk` or `c` fails the checks of section 7.3. A ciphertext that was altered or
// made for another key gives an unrelated secret, and no other sign.
SharedSecret decapsulate(ModuleSet set, Bytes dk, Bytes c);

}  // namespace mlkem
}  // namespace faceveil::host
