// A secret key under a passphrase: scrypt, then AES-256-GCM.
#pragma once

#include "faceveil/passphrase.hpp"
#include "host/base/hashing.hpp"

namespace faceveil::host {

// scrypt takes 2^cost KiB.
inline constexpr std::uint8_t kLockCost = 18;
inline constexpr std::uint8_t kMaxLockCost = 20;

// The cost, a fresh salt, the ciphertext and its tag.
kernels::SecretVector<std::uint8_t> lock_key(std::string_view scheme, Bytes secret,
                                             const Passphrase& passphrase,
                                             std::uint8_t cost = kLockCost);

// Throws Error, before it asks, for a cost past the limit; and Refused for a wrong passphrase.
kernels::SecretVector<std::uint8_t> unlock_key(std::string_view scheme, Bytes locked,
                                               const PassphraseSource& source);

}  // namespace faceveil::host
