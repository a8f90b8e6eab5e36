#include "host/service/threshold_decryptor.hpp"

#include "host/service/protocol.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {

using host::idface::Ciphertext;

ThresholdDecryptor::ThresholdDecryptor(Engine& engine, const GallerySecretKey& key,
                                       const GallerySettings& settings,
                                       const std::optional<GalleryPublicKey>& next_key)
    : format_(settings),
      encoding_(settings.encoding),
      decryptor_(engine, key, settings),
      fingerprint_(key.public_key().fingerprint()) {
  if (!next_key) return;
  if (decryptor_.columns() == nullptr) throw UsageError("`next_key` is for idface galleries");
  if (next_key->scheme() != GalleryScheme::IdFace) {
    throw UsageError("`next_key` must be of the scheme idface, as the gallery is");
  }
  next_cipher_.emplace(engine, *next_key, encoding_.dim(), encoding_.alpha());
  next_fingerprint_ = next_key->fingerprint();
}

Order ThresholdDecryptor::matches(std::string_view items, std::int32_t threshold) const {
  const std::size_t count = count_ciphertexts(items, format_.bytes);
  Order matches;
  if (count == 0) return matches;
  const auto hits =
      decryptor_.best(items, count, SIZE_MAX, host::oriented(encoding_, threshold))[0];
  for (std::size_t i = 0; i < hits.size(); ++i) {
    matches.order.push_back(hits[i].slot);
    if (format_.places > 1) matches.tied.push_back(i > 0 && hits[i].score == hits[i - 1].score);
  }
  return matches;
}

// Were the caller to name any key, it could have the whole gallery encrypted to its own.
void ThresholdDecryptor::reencrypt(std::string_view fingerprint, const host::idface::Slots& kept,
                                   std::span<Ciphertext> masked) const {
  const host::idface::ColumnCipher* cipher = decryptor_.columns();
  if (cipher == nullptr)
    throw CallError(Code::INVALID_ARGUMENT, "its gallery is not of the scheme idface");
  const bool to_next = next_cipher_ && fingerprint == next_fingerprint_;
  if (!to_next && fingerprint != fingerprint_) {
    throw CallError(Code::FAILED_PRECONDITION,
                    "it encrypts to no key but its own and the one of its `next_key`");
  }
  host::idface::reencrypt(*cipher, to_next ? *next_cipher_ : *cipher, kept, masked);
}

}  // namespace faceveil::service
