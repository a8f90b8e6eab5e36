// The inside of the signing keys.
#pragma once

#include "faceveil/signing.hpp"
#include "host/keys/key_core.hpp"
#include "kernels/mlwe/reference_mldsa.hpp"

namespace faceveil {

struct VerifyingKey::Impl : host::PublicKeyCore {
  using PublicKeyCore::PublicKeyCore;
};

struct SigningKey::Impl {
  host::KeySeed seed;
  kernels::SecretVector<std::uint8_t> expanded;
  VerifyingKey public_key;
  std::vector<std::uint8_t> certificate;  // may be empty
};

namespace host {

inline constexpr std::size_t kSignatureBytes = kernels::mlwe::reference::mldsa::kSignatureBytes;
inline constexpr std::size_t kVerifyingKeyBytes = kernels::mlwe::reference::mldsa::kPublicKeyBytes;

// Both throw Error for a wrong length.
VerifyingKey verifying_key_of(Bytes payload);
SigningKey signing_key_of(Bytes seed);

// `context` says what kind of thing the message is, so that no signature passes for another's.
void append_signature(const SigningKey& key, std::string_view context,
                      std::vector<std::uint8_t>& message);
// Whether the bytes end in that key's signature of all before it.
[[nodiscard]] bool is_signed_by(const VerifyingKey& key, std::string_view context, Bytes whole);

}  // namespace host
}  // namespace faceveil
