// The scheme mlkem768: X-Wing wraps a random key to each recipient, and AES-256-GCM seals the
// faces.
#include <tbb/parallel_for.h>

#include <functional>

#include "host/base/gcm.hpp"
#include "host/keys/xwing.hpp"
#include "host/recording/layout.hpp"

namespace faceveil::host {
namespace {

// Runs on the CPU, whatever the back end.
class GcmJob final : public FaceJob {
 public:
  explicit GcmJob(Faces faces) : faces_(std::move(faces)), mismatches_(faces_.keys.size(), 1) {}

  void wait() override {
    tbb::parallel_for(std::size_t{0}, faces_.keys.size(), [&](std::size_t i) {
      const auto plain = faces_.layout.plain_record(faces_.plain, i);
      const auto sealed =
          faces_.sealed.subspan(faces_.layout.sealed_offset(i), plain.size() + kTagBytes);
      if (faces_.direction == Direction::Encrypt) {
        gcm_seal(faces_.keys[i], plain, sealed);
      } else {
        mismatches_[i] = gcm_open(faces_.keys[i], sealed, plain) ? 0 : 1;
      }
    });
    faces_.keys.clear();
  }

  std::uint32_t mismatch(std::size_t record) const override { return mismatches_[record]; }

 private:
  Faces faces_;
  std::vector<std::uint32_t> mismatches_;
};

class GcmCipher final : public FaceCipher {
 public:
  std::unique_ptr<FaceJob> submit(Faces faces) const override {
    return std::make_unique<GcmJob>(std::move(faces));
  }
};

constexpr std::size_t kEntryBytes = xwing::kCiphertextBytes + sizeof(SecretDigest);

// Wraps a key, or unwraps it.
SecretDigest masked(Bytes key, const PublicKey& recipient, const SharedSecret& shared) {
  auto result = hash<SecretDigest>({kWrapDomain, recipient.impl().digest, shared});
  std::ranges::transform(result, key, result.begin(), std::bit_xor());
  return result;
}

// Two keys that gave one MAC would be a collision in SHA-256, so a header commits to a single key:
// its writer cannot show different faces to different recipients.
Digest list_mac(Bytes key, Bytes entries) {
  return hmac_sha256(hash<SecretDigest>({kListKeyDomain, key}), {kListDomain, entries});
}

class MlKemSuite final : public Suite {
 public:
  MlKemSuite()
      : Suite({.tag = kTagBytes,
               .per_recipient = kEntryBytes,
               .header_mac = sizeof(Digest),
               .max_recipients = kMaxRecipients}) {}

  Envelope fresh_key(std::span<const PublicKey> recipients) const override {
    Envelope envelope{};
    fill_random(envelope.key);
    std::vector<std::uint8_t>& header = envelope.header;
    const auto append = [&](Bytes part) { header.insert(header.end(), part.begin(), part.end()); };
    for (const PublicKey& recipient : recipients) {
      kernels::SecretBytes<xwing::kCoinBytes> coins{};
      fill_random(coins);
      const Encapsulation sent = xwing::encapsulate(recipient.impl().payload, coins);
      append(sent.ciphertext);
      append(masked(envelope.key, recipient, sent.secret));
    }
    append(list_mac(envelope.key, header));
    return envelope;
  }

  // An entry does not name its recipient, so each is tried.
  std::optional<SecretDigest> open_key(const SecretKey& key, Bytes header) const override {
    const xwing::SecretKey own(Bytes(key.impl().seed).first<xwing::kSeedBytes>());
    const Bytes entries = header.first(header.size() - sizeof(Digest));
    for (std::size_t at = 0; at < entries.size(); at += kEntryBytes) {
      const Bytes entry = entries.subspan(at, kEntryBytes);
      const auto shared = own.decapsulate(entry.first<xwing::kCiphertextBytes>());
      if (!shared) continue;
      SecretDigest found = masked(entry.last(sizeof(SecretDigest)), key.public_key(), *shared);
      if (same(list_mac(found, entries), header.last(sizeof(Digest)))) return found;
    }
    return std::nullopt;
  }

  std::unique_ptr<const FaceCipher> load(Engine& /*engine*/,
                                         const kernels::newhope::Key& /*key*/) const override {
    return std::make_unique<GcmCipher>();
  }

  void cipher_image(Bytes sealed, std::span<std::uint8_t> image) const override {
    std::ranges::copy(sealed.first(image.size()), image.begin());
  }
};

}  // namespace

const Suite& mlkem_suite() {
  static const MlKemSuite kSuite;
  return kSuite;
}

}  // namespace faceveil::host
