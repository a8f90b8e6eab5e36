// The secret of one recording, and all that is derived from it.
#pragma once

#include <optional>
#include <vector>

#include "host/recording/layout.hpp"

namespace faceveil::host {

class RecordingSecret {
 public:
  // `recipients` come from distinct_recipients.
  static RecordingSecret fresh(std::span<const PublicKey> recipients);
  // Nothing if `header`, from a well-formed packet of the key's scheme, was not made for this key
  // or has been altered.
  static std::optional<RecordingSecret> open(const SecretKey& key, Bytes header);

  Scheme scheme() const { return scheme_; }
  // The secret, sealed to the recipients.
  Bytes header() const { return envelope_.header; }

  std::vector<SecretDigest> record_keys(const FrameInfo& frame) const;

  // The key of a photo's file. It binds all that stands in the clear before the file.
  SecretDigest photo_key(Bytes clear) const;

  Digest mac(Bytes clear_fields, Bytes header) const;

 private:
  RecordingSecret(Scheme scheme, Envelope envelope);

  Scheme scheme_;
  Envelope envelope_;
  SecretDigest mac_key_;
};

}  // namespace faceveil::host
