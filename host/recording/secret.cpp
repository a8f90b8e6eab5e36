#include "host/recording/secret.hpp"

#include <functional>

namespace faceveil::host {

RecordingSecret::RecordingSecret(Scheme scheme, Envelope envelope)
    : scheme_(scheme), envelope_(std::move(envelope)) {}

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

FrameKeys RecordingSecret::frame_keys(const PacketInfo& packet) const {
  return {packet.version,
          packet.version == 1 ? envelope_.key : ratchet().advance_to(packet.frame.index)};
}

SecretDigest RecordingSecret::photo_key(Bytes clear) const {
  return hash<SecretDigest>({kPhotoDomain, envelope_.key, clear});
}

std::vector<SecretDigest> FrameKeys::record_keys(const FrameInfo& frame) const {
  std::vector<SecretDigest> keys(frame.records.size());
  for (std::uint32_t i = 0; i < keys.size(); ++i) {
    keys[i] = hash<SecretDigest>({version_ == 1 ? kRecordDomain : kFrameRecordDomain, key_,
                                  bytes_of(frame.index), bytes_of(i),
                                  bytes_of(fields_of(frame.records[i]))});
  }
  return keys;
}

Digest FrameKeys::mac(Bytes clear, Bytes header, Bytes statement) const {
  return hmac_sha256(hash<SecretDigest>({version_ == 1 ? kMacKeyDomain : kFrameMacKeyDomain, key_}),
                     {kFrameDomain, clear, header, statement});
}

SecretDigest masked_salt(const SecretDigest& record_key, Bytes salt) {
  auto result = hash<SecretDigest>({kSaltDomain, record_key});
  std::ranges::transform(result, salt, result.begin(), std::bit_xor());
  return result;
}

}  // namespace faceveil::host
