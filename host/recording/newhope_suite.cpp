// The NewHope schemes: the header and every group of a face are lattice ciphertexts. Their noise
// comes from the message, so that whoever decrypts can encrypt again and compare: the
// Fujisaki-Okamoto transform.
#include <cstring>

#include "host/recording/group_cipher.hpp"
#include "host/recording/layout.hpp"
#include "kernels/newhope/reference.hpp"

namespace faceveil::host {
namespace {

// One run for each record that has any groups, under the record's own key.
GroupBatch batch_of(const Faces& faces, std::vector<std::optional<std::size_t>>& run_of_record) {
  kernels::SecretVector<kernels::newhope::GroupRange> runs;
  for (std::size_t i = 0; i < faces.keys.size(); ++i) {
    static_assert(sizeof kernels::newhope::GroupRange::prefix ==
                  sizeof kGroupDomain + sizeof(SecretDigest));
    const std::uint32_t groups = faces.layout.first_group(i + 1) - faces.layout.first_group(i);
    if (groups == 0) continue;
    run_of_record[i] = runs.size();
    kernels::newhope::GroupRange& run = runs.emplace_back();
    std::memcpy(run.prefix, kGroupDomain.data(), sizeof kGroupDomain);
    std::memcpy(run.prefix + kGroupDomain.size() / 8, faces.keys[i].data(), sizeof(SecretDigest));
    run.start = faces.layout.first_group(i);
    run.groups = groups;
  }
  return {faces.direction, std::move(runs), faces.plain.data(), faces.sealed.data()};
}

class NewHopeJob final : public FaceJob {
 public:
  NewHopeJob(std::shared_ptr<const GroupCipher> cipher, const Faces& faces)
      : runs_(faces.keys.size()), job_(std::move(cipher), batch_of(faces, runs_)) {}

  void wait() override { job_.wait(); }
  std::uint32_t mismatch(std::size_t record) const override {
    const std::optional<std::size_t> run = runs_[record];
    return run ? job_.mismatch(*run) : 0;
  }

 private:
  std::vector<std::optional<std::size_t>> runs_;
  GroupJob job_;
};

class NewHopeCipher final : public FaceCipher {
 public:
  NewHopeCipher(Engine& engine, const kernels::newhope::Key& key)
      : cipher_(std::make_shared<GroupCipher>(engine, key)) {}

  std::unique_ptr<FaceJob> submit(Faces faces) const override {
    return std::make_unique<NewHopeJob>(cipher_, faces);
  }

 private:
  std::shared_ptr<const GroupCipher> cipher_;
};

void seal_seed(const PublicKey& recipient, Bytes seed, std::span<std::uint8_t> header) {
  const auto coin = hash<SecretDigest>({kHeaderDomain, recipient.impl().digest, seed});
  kernels::newhope::reference::encrypt_group(recipient.impl().key, seed, coin, header);
}

SecretDigest key_from_seed(const PublicKey& recipient, Bytes seed) {
  return hash<SecretDigest>({kRecordingDomain, recipient.impl().digest, seed});
}

class NewHopeSuite final : public Suite {
 public:
  explicit NewHopeSuite(const kernels::newhope::Params& set)
      : Suite({.group = set.group_bytes(),
               .sealed_group = set.sealed_bytes(),
               .per_recipient = set.sealed_bytes()}),
        set_(set) {}

  Envelope fresh_key(std::span<const PublicKey> recipients) const override {
    kernels::SecretVector<std::uint8_t> seed(set_.group_bytes());
    fill_random(seed);
    std::vector<std::uint8_t> header(set_.sealed_bytes());
    seal_seed(recipients.front(), seed, header);
    return {key_from_seed(recipients.front(), seed), std::move(header)};
  }

  std::optional<SecretDigest> open_key(const SecretKey& key, Bytes header) const override {
    kernels::SecretVector<std::uint8_t> seed(set_.group_bytes()), again(set_.sealed_bytes());
    kernels::newhope::reference::decrypt_group(key.impl().key, header, seed);
    seal_seed(key.public_key(), seed, again);
    if (!same(again, header)) return std::nullopt;
    return key_from_seed(key.public_key(), seed);
  }

  std::unique_ptr<const FaceCipher> load(Engine& engine,
                                         const kernels::newhope::Key& key) const override {
    return std::make_unique<NewHopeCipher>(engine, key);
  }

  // Only c2 will do: c1's 14-bit values stop at q, so its bytes are not uniform. Each group gives
  // as many bytes as it holds, so the image is laid out like the plane.
  void cipher_image(Bytes sealed, std::span<std::uint8_t> image) const override {
    for (; !image.empty(); sealed = sealed.subspan(set_.sealed_bytes())) {
      const std::size_t bytes = std::min(image.size(), set_.group_bytes());
      std::ranges::copy(sealed.subspan(set_.c1_bytes(), bytes), image.begin());
      image = image.subspan(bytes);
    }
  }

 private:
  kernels::newhope::Params set_;
};

}  // namespace

const Suite& newhope_suite(Scheme scheme) {
  static const NewHopeSuite kSmall(params(Scheme::NewHope1024)),
      kLarge(params(Scheme::NewHope2048));
  return scheme == Scheme::NewHope1024 ? kSmall : kLarge;
}

}  // namespace faceveil::host
