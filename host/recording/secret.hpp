// The secret of one recording, and all that is derived from it.
#pragma once

#include <optional>
#include <vector>

#include "host/recording/layout.hpp"
#include "host/recording/ratchet.hpp"

namespace faceveil::host {

// The keys of one packet.
class FrameKeys {
 public:
  // `key` is the frame's from the ratchet; in format 1, the recording's.
  FrameKeys(std::uint8_t version, const SecretDigest& key) : version_(version), key_(key) {}

  std::vector<SecretDigest> record_keys(const FrameInfo& frame) const;
  // Of a packet's clear fields, header and statement.
  Digest mac(Bytes clear, Bytes header, Bytes statement) const;

 private:
  std::uint8_t version_;
  SecretDigest key_;
};

// Wraps the salt of a face's commitment, or unwraps it.
SecretDigest masked_salt(const SecretDigest& record_key, Bytes salt);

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

  // For the writer, who then needs no more of this than the header.
  Ratchet ratchet() const { return Ratchet(envelope_.key); }
  FrameKeys frame_keys(const PacketInfo& packet) const;

  // The key of a photo's file. It binds all that stands in the clear before the file.
  SecretDigest photo_key(Bytes clear) const;

 private:
  RecordingSecret(Scheme scheme, Envelope envelope);

  Scheme scheme_;
  Envelope envelope_;
};

}  // namespace faceveil::host
