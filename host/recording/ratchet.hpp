// The key of each frame: a leaf of a binary tree of hashes, whose root is the recording's key. A
// writer forgets all that leads to the frames behind it, and a reader reaches any in 63 steps.
#pragma once

#include <vector>

#include "host/base/hashing.hpp"

namespace faceveil::host {

class Ratchet {
 public:
  explicit Ratchet(const SecretDigest& root);

  // Nothing that it holds afterwards leads to this frame's key, or an earlier one's. Throws
  // UsageError for a frame that it has passed.
  SecretDigest advance_to(std::uint64_t frame);

  struct Node {
    SecretDigest key;
    std::uint64_t first;  // of its frames
    int height;
  };
  // All that it holds, the nearest last.
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::vector<Node> nodes_;
};

}  // namespace faceveil::host
