// Key generation of ML-DSA-44: algorithm 6 of FIPS 204, in its byte formats.
#pragma once

#include <span>

#include "kernels/common/openssl.hpp"

namespace faceveil::kernels::mlwe::reference::mldsa {

inline constexpr std::uint8_t kRows = 4, kColumns = 4;  // k and l
inline constexpr std::size_t kSeedBytes = 32, kPublicKeyBytes = 1312, kSecretKeyBytes = 2560;

// A wrong size throws std::invalid_argument. What steers a branch is the matrix, and which
// half-bytes the secret's sampler throws away; those say nothing of the ones that it keeps.
void generate_key(Bytes xi, std::span<std::uint8_t> pk, std::span<std::uint8_t> sk);

}  // namespace faceveil::kernels::mlwe::reference::mldsa
