#include "host/recording/ratchet.hpp"

#include "faceveil/error.hpp"

namespace faceveil::host {

Ratchet::Ratchet(const SecretDigest& root) {
  constexpr int kHeight = 63;
  nodes_.reserve(kHeight + 1);
  nodes_.push_back({root, 0, kHeight});
}

SecretDigest Ratchet::advance_to(std::uint64_t frame) {
  const auto end_of = [](const Node& node) {
    return node.first + (std::uint64_t{1} << node.height);
  };
  while (!nodes_.empty() && end_of(nodes_.back()) <= frame) nodes_.pop_back();
  if (nodes_.empty() || frame < nodes_.back().first)
    throw UsageError("a recording's frames must come in order");
  Node node = nodes_.back();
  nodes_.pop_back();
  while (node.height > 0) {
    const auto child = [&](std::uint8_t side) {
      return Node{hash<SecretDigest>({kRatchetDomain, node.key, bytes_of(side)}),
                  node.first + (std::uint64_t{side} << (node.height - 1)), node.height - 1};
    };
    const std::uint8_t side = frame >> (node.height - 1) & 1;
    if (side == 0) nodes_.push_back(child(1));
    node = child(side);
  }
  return node.key;
}

}  // namespace faceveil::host
