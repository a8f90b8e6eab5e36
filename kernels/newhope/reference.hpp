// NewHope's public-key encryption of one group: algorithms 1 to 3 of Duong-Ngoc, Tan and Lee,
// "Efficient NewHope Cryptography Based Facial Security System on a GPU" (IEEE Access, 2020).
#pragma once

#include <span>

#include "kernels/common/openssl.hpp"
#include "kernels/newhope/routines.hpp"

namespace faceveil::kernels::newhope::reference {

// The ring arithmetic, apart from any sampler or encoding.

struct Ciphertext {
  Poly c1;  // in the NTT domain
  Poly c2;
};

Key make_key(Set set, const Poly& a, const Poly& s, const Poly& e);
Ciphertext encrypt(const Key& key, const Poly& m, const Poly& e1, const Poly& e2, const Poly& e3);
// m plus a little noise.
Poly decrypt(const Key& key, const Ciphertext& ciphertext);

// The same on bytes.

// A uniform polynomial from the SHAKE256 stream of a public input, taken as already transformed.
Poly expand(const Params& set, std::initializer_list<Bytes> input);
Key generate_key(Set set, const Poly& a, Bytes coin);
void encrypt_group(const Key& key, Bytes message, Bytes coin, std::span<std::uint8_t> sealed);
// Unsafe alone: the caller must derive the coin from `message` and ask `differs`.
void decrypt_group(const Key& key, Bytes sealed, std::span<std::uint8_t> message);
// 0 if `message` and `coin` give exactly `sealed`. Constant in time.
[[nodiscard]] std::uint32_t differs(const Key& key, Bytes message, Bytes coin, Bytes sealed);

std::unique_ptr<CpuCipher> load(const Key& key);

}  // namespace faceveil::kernels::newhope::reference
