// Comparisons under Kyber and Saber in which the key holder learns the distance, and no bit of
// probe XOR template. docs/formats/matching.md has the bytes.
//
//   gallery      flips each bit of the encrypted difference by a random bit r         Masks::flip
//   key holder   decrypts y = probe ^ template ^ r, and encrypts it in idface's ring  reencrypt
//   gallery      sums y (1 - 2r) + r under that encryption, with fresh noise          Unmasker
//   key holder   decrypts that one number                                             distances
#pragma once

#include <string>
#include <string_view>

#include "host/gallery/hamming/ring_cipher.hpp"
#include "host/gallery/hamming/templates.hpp"

namespace faceveil::host {

// An encrypted distance.
inline constexpr std::size_t kMaskedDistanceBytes = sizeof(kernels::idface::Extract);

// A random bit for each bit of so many templates. No two questions may share one.
class Masks {
 public:
  Masks(std::size_t bits, std::size_t count);

  std::size_t count() const { return bytes_.size() / each_; }
  std::span<const std::uint8_t> of(std::size_t index) const {
    return std::span(bytes_).subspan(index * each_, each_);
  }

  // Flips those bits within encrypted templates or differences, under any key.
  void flip(const TemplateFormat& format, std::span<std::uint8_t> encrypted) const;

 private:
  std::size_t each_;
  kernels::SecretVector<std::uint8_t> bytes_;
};

// The gallery's part. Threads may share it.
class Unmasker {
 public:
  // Throws Error unless `key` is as long as a MaskedKeyHolder's.
  Unmasker(Engine& engine, std::size_t bits, std::string_view key);

  // The key holder can tell a template by its noise in the first round, but not in the second. In a
  // fresh order, then, it cannot tell which distance is whose.
  struct Shuffled {
    std::string distances;
    std::vector<std::uint32_t> places;  // of each mask's
  };
  // Throws Error if `reencrypted` has the wrong length.
  Shuffled distances(const Masks& masks, std::string_view reencrypted) const;

 private:
  std::size_t bits_;
  RingCipher ring_;
};

// The key holder's part. Its key in the ring comes from the gallery's, so that a restart between
// the two rounds loses nothing. Threads may share it. Batches must be whole numbers of items,
// and distances aligned to 4 bytes.
class MaskedKeyHolder {
 public:
  MaskedKeyHolder(Engine& engine, const GallerySecretKey& key, const TemplateMatcher& matcher);

  const std::string& public_key() const { return public_key_; }

  // All that it sees of masked differences, in whole blocks.
  kernels::SecretVector<std::uint8_t> decrypt(std::string_view masked) const;
  std::string reencrypt(std::string_view masked) const;
  std::vector<std::uint32_t> distances(std::string_view encrypted) const;

 private:
  TemplateMatcher matcher_;
  std::string public_key_;
  RingCipher ring_;
};

}  // namespace faceveil::host
