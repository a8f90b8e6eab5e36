// Bytes with their signer's name, perhaps its certificate, and its signature; and whether they
// count.
#pragma once

#include <map>

#include "host/signing/certificate.hpp"

namespace faceveil {

struct Trust::Impl {
  std::vector<VerifyingKey> keys;
  std::vector<host::Revocations> revocations;
  std::map<host::Digest, std::string> certificates;  // by their keys; not yet checked
};

namespace host {

// Beside the body and the certificate.
inline constexpr std::size_t kSignedMessageBytes = sizeof(Digest) + 4 + kSignatureBytes;

struct SignedMessage {
  // Borrows the bytes, and checks nothing but their lengths. Throws Refused.
  explicit SignedMessage(Bytes bytes);

  Bytes whole, certificate, body;
  Digest signer{};
};

std::vector<std::uint8_t> sign_message(const SigningKey& key, std::string_view context, Bytes body,
                                       bool with_certificate);

// Throws Refused unless one key that counts has signed them all. Any of them may carry its
// certificate. There must be at least one.
Signer check_messages(const Trust& trust, std::string_view context,
                      std::span<const SignedMessage> messages);

}  // namespace host
}  // namespace faceveil
