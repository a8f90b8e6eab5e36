// What differs between the schemes of a recording: how the header carries its key, and how a face
// is sealed under a record's key. The rest of the protocol is written once, on top of this.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "faceveil/engine.hpp"
#include "host/keys/keys.hpp"
#include "host/recording/group_batch.hpp"

namespace faceveil::host {

class Layout;

struct Sizes {
  std::size_t group = 1;  // each plane is filled up with zeros to a multiple of this
  std::size_t sealed_group = 1;
  std::size_t tag = 0;  // follows the groups of each record
  std::size_t per_recipient = 0;
  std::size_t header_mac = 0;
  std::size_t max_recipients = 1;

  std::size_t groups_for(std::size_t bytes) const { return (bytes + group - 1) / group; }
  std::size_t header(std::size_t recipients) const {
    return recipients == 0 ? 0 : recipients * per_recipient + header_mac;
  }
};

// The faces of one frame. `plain` is read and `sealed` written, or the other way round.
struct Faces {
  Direction direction;
  std::vector<SecretDigest> keys;  // one for each record
  const Layout& layout;
  std::span<std::uint8_t> plain, sealed;
};

// Faces in flight. Their layout and memory must outlive it.
class FaceJob {
 public:
  virtual ~FaceJob() = default;
  // Returns when the results are in place.
  virtual void wait() = 0;
  // After a decryption: 0 if that record's ciphertext was genuine. As secret as the plain bytes.
  virtual std::uint32_t mismatch(std::size_t record) const = 0;
};

// Threads may share it.
class FaceCipher {
 public:
  virtual ~FaceCipher() = default;
  [[nodiscard]] virtual std::unique_ptr<FaceJob> submit(Faces faces) const = 0;
};

// A recording's key, and the header that carries it to the recipients.
struct Envelope {
  SecretDigest key;
  std::vector<std::uint8_t> header;
};

class Suite {
 public:
  explicit Suite(const Sizes& sizes) : sizes_(sizes) {}
  virtual ~Suite() = default;

  const Sizes& sizes() const { return sizes_; }

  // For as many distinct keys of this scheme as sizes() allows.
  virtual Envelope fresh_key(std::span<const PublicKey> recipients) const = 0;
  // Nothing if `header`, whose length is a valid one, is not for this key or has been altered.
  virtual std::optional<SecretDigest> open_key(const SecretKey& key, Bytes header) const = 0;

  // `key` is the `key` of a PublicKey::Impl, to seal; or of a SecretKey::Impl, to open.
  virtual std::unique_ptr<const FaceCipher> load(Engine& engine,
                                                 const kernels::newhope::Key& key) const = 0;

  // Fills `image` with uniform bytes of a plane's ciphertext, with which `sealed` starts.
  virtual void cipher_image(Bytes sealed, std::span<std::uint8_t> image) const = 0;

 private:
  Sizes sizes_;
};

const Suite& newhope_suite(Scheme scheme);
const Suite& mlkem_suite();

inline const Suite& suite(Scheme scheme) {
  return is_newhope(scheme) ? newhope_suite(scheme) : mlkem_suite();
}

}  // namespace faceveil::host
