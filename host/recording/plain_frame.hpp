#pragma once

#include "faceveil/recording.hpp"
#include "host/recording/secret.hpp"
#include "host/runtime/buffer.hpp"

namespace faceveil {

struct PlainFrame::Impl {
  // The groups start as zeros.
  Impl(Engine& engine, Scheme scheme, FrameInfo frame);

  std::span<std::uint8_t> plane(std::size_t record, std::size_t plane) const;
  // The bytes that fill up a plane's last group.
  std::span<std::uint8_t> padding(std::size_t record, std::size_t plane) const;
  // To a face as it is now, under its salt.
  host::Digest commitment(std::size_t record) const;

  FrameInfo info;
  host::Layout layout;
  host::Buffer groups;
  const Sealer::Impl* sealer = nullptr;  // the one that numbered this frame
  std::optional<host::FrameKeys> keys;   // from it
  // With commitments, one for each record; zeros for a face that is not the original.
  std::vector<host::SecretDigest> salts;
  bool is_copy = false;  // its commitments are another recording's
};

}  // namespace faceveil
