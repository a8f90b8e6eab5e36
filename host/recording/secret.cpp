#include "host/recording/secret.hpp"

namespace faceveil::host {

RecordingSecret::RecordingSecret(Scheme scheme, Envelope envelope)
    : scheme_(scheme),
      envelope_(std::move(envelope)),
      mac_key_(hash<SecretDigest>({kMacKeyDomain, envelope_.key})) {}

RecordingSecret RecordingSecret::fresh(std::span<const PublicKey> recipients) {
  const Scheme scheme = recipients.front().scheme();
  Envelope envelope = suite(scheme).fresh_key(recipients);
  kernels::declassify(envelope.header.data(), envelope.header.size());  // ciphertext
  return {scheme, std::move(envelope)};
}

std::optional<RecordingSecret> RecordingSecret::open(const SecretKey& key, Bytes header) {
  const Scheme scheme = key.public_key().scheme();
  const std::optional<SecretDigest> found = suite(scheme).open_key(key, header);
  if (!found) return std::nullopt;
  return RecordingSecret(scheme, {*found, {header.begin(), header.end()}});
}

std::vector<SecretDigest> RecordingSecret::record_keys(const FrameInfo& frame) const {
  std::vector<SecretDigest> keys(frame.records.size());
  for (std::uint32_t i = 0; i < keys.size(); ++i) {
    keys[i] = hash<SecretDigest>({kRecordDomain, envelope_.key, bytes_of(frame.index), bytes_of(i),
                                  bytes_of(fields_of(frame.records[i]))});
  }
  return keys;
}

SecretDigest RecordingSecret::photo_key(Bytes clear) const {
  return hash<SecretDigest>({kPhotoDomain, envelope_.key, clear});
}

Digest RecordingSecret::mac(Bytes clear_fields, Bytes header) const {
  return hmac_sha256(mac_key_, {kFrameDomain, clear_fields, header});
}

}  // namespace faceveil::host
