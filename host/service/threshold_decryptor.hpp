// The key server's use of one key. No distance or score leaves it. Threads may share it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "faceveil/gallery.hpp"
#include "host/gallery/decryptor.hpp"
#include "host/gallery/hamming/masked_protocol.hpp"
#include "host/service/protocol.hpp"

namespace faceveil::service {

// Its calls throw CallError for bytes that are not a whole number of items, or for another scheme.
class ThresholdDecryptor {
 public:
  // Takes the encoding and the thresholds from `settings`.
  ThresholdDecryptor(Engine& engine, const GallerySecretKey& key, GallerySettings settings,
                     const std::optional<GalleryPublicKey>& next_key);

  const GallerySecretKey& key() const { return key_; }
  const GallerySettings& settings() const { return settings_; }
  const std::string& tag() const { return tag_; }
  host::ItemFormat format(bool masked) const { return host::ItemFormat(settings_, masked); }

  // The first round of the masked protocol.
  const std::string& masking_key() const { return masking().public_key(); }
  std::string mask(std::string_view differences) const;

  // Those that match: the best first, and among equals the earlier.
  Order matches(std::string_view items, bool masked, std::int32_t threshold) const;

  // Masked columns or templates, encrypted afresh for the key of that fingerprint.
  std::string refresh(std::string_view masked, std::string_view kept,
                      std::string_view fingerprint) const;

 private:
  const host::MaskedKeyHolder& masking() const;

  GallerySecretKey key_;
  GallerySettings settings_;
  std::string tag_;
  host::Decryptor decryptor_;
  std::optional<host::MaskedKeyHolder> masking_;
  std::string next_fingerprint_;
  // One of these, by the scheme, if there is a next key.
  std::optional<host::idface::ColumnCipher> next_cipher_;
  std::optional<TemplateEncryptor> next_encryptor_;
};

}  // namespace faceveil::service
