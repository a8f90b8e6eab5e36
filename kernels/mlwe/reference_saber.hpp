// The IND-CPA scheme of Saber's round 3 specification, in its byte formats. `set` is one of the
// Saber sets, and gives the sizes; a wrong size throws std::invalid_argument. Seeds, messages and
// coins have 32 bytes.
#pragma once

#include <span>

#include "kernels/mlwe/reference_ring.hpp"

namespace faceveil::kernels::mlwe::reference::saber {

// The matrix comes from the SHAKE128 hash of `seed_a`.
void generate_key(ModuleSet set, Bytes seed_a, Bytes seed_s, std::span<std::uint8_t> pk,
                  std::span<std::uint8_t> sk);

// The rows of the matrix, then b. Each has `rank` polynomials.
Rings expand_public_key(ModuleSet set, Bytes pk);
Rings expand_secret_key(ModuleSet set, Bytes sk);

void encrypt(ModuleSet set, const Rings& key, Bytes message, Bytes coins,
             std::span<std::uint8_t> c);
// `h2` is saber_h2(set) for a ciphertext, and kSaberDifferenceH2 for the difference of two.
void decrypt(ModuleSet set, const Rings& s, int h2, Bytes c, std::span<std::uint8_t> message);

}  // namespace faceveil::kernels::mlwe::reference::saber
