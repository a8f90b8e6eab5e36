// Frames of random faces under a fixed key, to encrypt and decrypt.
#pragma once

#include <memory>
#include <vector>

#include "apps/bench/benchmark.hpp"
#include "host/recording/group_cipher.hpp"

namespace faceveil::bench {

class Faces {
 public:
  Faces(Engine& engine, kernels::newhope::Set set, Shape shape);

  std::size_t groups_per_face() const { return groups_per_face_; }

  // Submits every frame, then waits for each. Decryption needs an encryption before it.
  void run(host::Direction direction);

  // Throws Error unless the last encryption agrees with the reference on a sample of its groups,
  // and the last decryption gave every face back and accepted it.
  void check() const;

 private:
  struct Frame {
    kernels::SecretVector<kernels::newhope::GroupRange> runs;
    host::Buffer plain, sealed, opened;
    std::vector<bool> refused;  // by face
  };

  static host::GroupBatch batch(const Frame& frame, host::Direction direction);
  bool face_is_right(const Frame& frame, std::size_t face) const;

  kernels::newhope::Key key_;
  kernels::newhope::Params set_;
  std::size_t groups_per_face_;
  std::shared_ptr<const host::GroupCipher> cipher_;
  std::vector<Frame> frames_;
};

}  // namespace faceveil::bench
