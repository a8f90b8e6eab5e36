#include "host/service/threshold_decryptor.hpp"

#include <algorithm>

#include "host/service/protocol.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {

ThresholdDecryptor::ThresholdDecryptor(Engine& engine, const GallerySecretKey& key,
                                       GallerySettings settings,
                                       const std::optional<GalleryPublicKey>& next_key)
    : key_(key),
      settings_{key.public_key(), std::move(settings.encoding), std::move(settings.thresholds)},
      tag_(settings_tag(settings_)),
      decryptor_(engine, key, settings_) {
  const Encoding& encoding = settings_.encoding;
  if (const TemplateMatcher* matcher = decryptor_.matcher())
    masking_.emplace(engine, key, *matcher);
  if (!next_key) return;
  if (masking_) {
    next_encryptor_.emplace(engine, *next_key, encoding.bits());
  } else {
    next_cipher_.emplace(engine, *next_key, encoding.dim(), encoding.alpha());
  }
  next_fingerprint_ = next_key->fingerprint();
}

const host::MaskedKeyHolder& ThresholdDecryptor::masking() const {
  if (!masking_) throw CallError(Code::INVALID_ARGUMENT, "idface has no masked protocol");
  return *masking_;
}

std::string ThresholdDecryptor::mask(std::string_view differences) const {
  count_ciphertexts(differences, format(false).bytes);
  return masking().reencrypt(differences);
}

Order ThresholdDecryptor::matches(std::string_view items, bool masked,
                                  std::int32_t threshold) const {
  const std::size_t count = count_ciphertexts(items, format(masked).bytes);
  const int least = host::oriented(settings_.encoding, threshold);
  std::vector<host::Hit> hits;
  if (masked) {
    for (std::size_t item = 0; const int distance : masking().distances(items)) {
      if (-distance >= least) hits.push_back({item, -distance});
      ++item;
    }
    std::ranges::sort(hits, host::idface::better);
  } else if (count > 0) {
    hits = decryptor_.best(items, count, SIZE_MAX, least)[0];
  }
  Order matches;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    matches.order.push_back(hits[i].slot);
    if (!masking_) matches.tied.push_back(i > 0 && hits[i].score == hits[i - 1].score);
  }
  return matches;
}

std::string ThresholdDecryptor::refresh(std::string_view masked, std::string_view kept,
                                        std::string_view fingerprint) const {
  // Were the caller to name any key, it could have the whole gallery encrypted to its own.
  const bool to_next = !next_fingerprint_.empty() && fingerprint == next_fingerprint_;
  if (!to_next && (masking_ || fingerprint != settings_.key.fingerprint())) {
    throw CallError(Code::FAILED_PRECONDITION,
                    "it moves a gallery to no key but the one of its `next_key`");
  }
  if (const TemplateMatcher* matcher = decryptor_.matcher()) {
    count_ciphertexts(masked, format(false).bytes);
    return std::string(
        as_text(next_encryptor_->encrypt(matcher->decrypt(as_bytes(masked)).bytes())));
  }
  host::idface::Slots slots;
  if (kept.size() != sizeof slots.words) {
    throw CallError(Code::INVALID_ARGUMENT, "there must be a bit for each slot");
  }
  std::memcpy(slots.words, kept.data(), kept.size());
  std::vector<host::idface::Ciphertext> columns(
      count_ciphertexts(masked, sizeof(host::idface::Ciphertext)));
  masked.copy(reinterpret_cast<char*>(columns.data()), masked.size());
  const host::idface::ColumnCipher& cipher = *decryptor_.columns();
  host::idface::reencrypt(cipher, to_next ? *next_cipher_ : cipher, slots, columns);
  return std::string(as_text(columns));
}

}  // namespace faceveil::service
