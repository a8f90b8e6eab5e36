// ML-DSA-44: algorithms 2, 3 and 6 of FIPS 204, in its byte formats.
#pragma once

#include <span>

#include "kernels/common/openssl.hpp"

namespace faceveil::kernels::mlwe::reference::mldsa {

inline constexpr std::uint8_t kRows = 4, kColumns = 4;  // k and l
inline constexpr std::size_t kSeedBytes = 32, kPublicKeyBytes = 1312, kSecretKeyBytes = 2560;
inline constexpr std::size_t kSignatureBytes = 2420;

// A wrong size throws std::invalid_argument. What steers a branch is the matrix, and which
// half-bytes the secret's sampler throws away; those say nothing of the ones that it keeps.
void generate_key(Bytes xi, std::span<std::uint8_t> pk, std::span<std::uint8_t> sk);

// `coins` are 32 random bytes, and `context` has at most 255. What steers a branch is whether an
// attempt is rejected, and its challenge, which is a hash; neither depends on the key. Which bound
// it failed, and where, steer none.
void sign(Bytes sk, Bytes message, Bytes context, Bytes coins, std::span<std::uint8_t> signature);

[[nodiscard]] bool verify(Bytes pk, Bytes message, Bytes context, Bytes signature);

}  // namespace faceveil::kernels::mlwe::reference::mldsa
