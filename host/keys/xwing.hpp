// X-Wing (draft-connolly-cfrg-xwing-kem): ML-KEM-768 and X25519, safe while either one is.
//
// An X25519 point of small order, which no honest party makes, is refused here as it is by OpenSSL;
// the draft would go on with a shared value of zero.
#pragma once

#include <optional>

#include "host/keys/mlkem.hpp"

namespace faceveil::host::xwing {

using kernels::Bytes;

inline constexpr std::size_t kSeedBytes = 32;
inline constexpr std::size_t kCoinBytes = 64;
inline constexpr std::size_t kPublicKeyBytes = 1216;
inline constexpr std::size_t kCiphertextBytes = 1120;

// Throws Error, naming the cause, unless `encapsulate` takes this key.
void check_public_key(Bytes public_key);

// `coins` are fresh random bytes.
Encapsulation encapsulate(Bytes public_key, std::span<const std::uint8_t, kCoinBytes> coins);

// The draft's decapsulation key, expanded.
class SecretKey {
 public:
  explicit SecretKey(std::span<const std::uint8_t, kSeedBytes> seed);

  Bytes public_key() const { return public_key_; }

  // A ciphertext that was altered or made for another key gives an unrelated secret, or nothing.
  std::optional<SharedSecret> decapsulate(
      std::span<const std::uint8_t, kCiphertextBytes> ciphertext) const;

 private:
  kernels::SecretVector<std::uint8_t> lattice_key_;
  kernels::SecretBytes<32> scalar_{};
  std::vector<std::uint8_t> public_key_;
};

}  // namespace faceveil::host::xwing
