// The key server's use of its key. No distance or score leaves it. Threads may share it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "faceveil/gallery.hpp"
#include "host/gallery/decryptor.hpp"
#include "host/service/protocol.hpp"

namespace faceveil::service {

class ThresholdDecryptor {
 public:
  ThresholdDecryptor(Engine& engine, const GallerySecretKey& key, const GallerySettings& settings,
                     const std::optional<GalleryPublicKey>& next_key);

  // Those that match: the best first, and among equals the earlier. Throws CallError
  // unless `items` is a whole number of them.
  Order matches(std::string_view items, std::int32_t threshold) const;

  // For the key of that fingerprint, which must be its own or the next. Throws CallError.
  void reencrypt(std::string_view fingerprint, const host::idface::Slots& kept,
                 std::span<host::idface::Ciphertext> masked) const;

 private:
  host::ItemFormat format_;
  Encoding encoding_;
  host::Decryptor decryptor_;
  std::string fingerprint_, next_fingerprint_;
  std::optional<host::idface::ColumnCipher> next_cipher_;
};

}  // namespace faceveil::service
