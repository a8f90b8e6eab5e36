// A ternary probe must reach an idface gallery server in the clear, and TLS here is classical. So
// rows travel in an envelope: X-Wing to a key that lasts as long as the server runs, then AES-GCM.
#pragma once

#include <string>
#include <string_view>

#include "host/base/gcm.hpp"
#include "host/keys/xwing.hpp"

namespace faceveil::service {

// What an envelope adds.
inline constexpr std::size_t kEnvelopeBytes = host::xwing::kCiphertextBytes + host::kTagBytes;

// Throws Error if that is no X-Wing key.
std::string seal_envelope(kernels::Bytes public_key, kernels::Bytes rows);

class EnvelopeOpener {
 public:
  EnvelopeOpener();

  kernels::Bytes public_key() const { return key_.public_key(); }
  // Throws CallError unless it was sealed to this key.
  kernels::SecretVector<std::uint8_t> open(std::string_view envelope) const;

 private:
  host::xwing::SecretKey key_;
};

}  // namespace faceveil::service
