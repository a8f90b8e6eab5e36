// What an authority signs: that a key is a device's, and which keys it has revoked.
// docs/formats/signatures.md gives the bytes.
#pragma once

#include "host/signing/keys.hpp"

namespace faceveil::host {

inline constexpr std::string_view kCertificateContext = "faceveil certificate";
inline constexpr std::string_view kRevocationsContext = "faceveil revocations";
inline constexpr std::size_t kMaxDeviceNameBytes = 256;
inline constexpr std::size_t kMaxCertificateBytes =
    64 + kVerifyingKeyBytes + kMaxDeviceNameBytes + kSignatureBytes;

struct Certificate {
  VerifyingKey key;
  std::string device;
  std::int64_t serial = 0;
  std::chrono::sys_seconds certified;
  Digest authority{};  // the digest of its key; writing sets it
};

struct Revocations {
  std::vector<Digest> keys;
  std::chrono::sys_seconds issued;
  Digest authority{};
};

std::vector<std::uint8_t> write_certificate(const SigningKey& authority,
                                            const Certificate& certificate);
std::vector<std::uint8_t> write_revocations(const SigningKey& authority, const Revocations& list);

// Neither checks the signature. Both throw Error unless the bytes are well formed.
Certificate parse_certificate(Bytes bytes);
Revocations parse_revocations(Bytes bytes);

}  // namespace faceveil::host
