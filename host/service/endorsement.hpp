// Ties an idface gallery server's envelope key to the gallery's key, which cannot sign. The client
// encapsulates a secret to the gallery's key, and the key server returns a hash of that secret and
// the envelope key. matching.proto has the bytes.
#pragma once

#include <string>
#include <string_view>

#include "faceveil/gallery_keys.hpp"
#include "host/base/hashing.hpp"

namespace faceveil::service {

class EnvelopeChallenge {
 public:
  explicit EnvelopeChallenge(const GalleryPublicKey& key);

  const std::string& ciphertext() const { return ciphertext_; }
  [[nodiscard]] bool endorses(std::string_view envelope_key, std::string_view answer) const;

 private:
  host::SecretDigest secret_{};
  std::string ciphertext_;
};

// The key server's answer. Throws CallError unless the key is idface's and the size is right.
std::string endorse(const GallerySecretKey& key, std::string_view challenge,
                    std::string_view envelope_key);

}  // namespace faceveil::service
