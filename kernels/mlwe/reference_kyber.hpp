// K-PKE: algorithms 13 to 15 of FIPS 203, in its byte formats. `set` is one of the Kyber sets, and
// gives the sizes; a wrong size throws std::invalid_argument. Seeds, messages and coins have 32
// bytes. Only the seed of the matrix steers a branch or an index.
#pragma once

#include <span>

#include "kernels/mlwe/reference_ring.hpp"

namespace faceveil::kernels::mlwe::reference::kyber {

void generate_key(ModuleSet set, Bytes d, std::span<std::uint8_t> ek, std::span<std::uint8_t> dk);
void encrypt(ModuleSet set, Bytes ek, Bytes message, Bytes coins, std::span<std::uint8_t> c);
// Unsafe on ciphertexts that an attacker may choose, unless the caller encrypts again and compares.
void decrypt(ModuleSet set, Bytes dk, Bytes c, std::span<std::uint8_t> message);

// The type and modulus checks of section 7.2: the right size, and every coefficient below q.
[[nodiscard]] bool is_valid_public_key(ModuleSet set, Bytes ek);

// The same with the keys unpacked once, for batches.

// In the NTT domain: the rows of the transposed matrix, then t. Each has `rank` polynomials.
Rings expand_public_key(ModuleSet set, Bytes ek);
// s, in the NTT domain.
Rings expand_secret_key(ModuleSet set, Bytes dk);
void encrypt(ModuleSet set, const Rings& key, Bytes message, Bytes coins,
             std::span<std::uint8_t> c);
void decrypt(ModuleSet set, const Rings& s, Bytes c, std::span<std::uint8_t> message);

// Algorithms 9 and 10.
Ring ntt(Ring f);
Ring inverse_ntt(Ring f);

}  // namespace faceveil::kernels::mlwe::reference::kyber
