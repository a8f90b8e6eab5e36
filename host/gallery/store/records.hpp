// The rows that hold templates under Kyber and Saber: a ciphertext, and then its checksum.
#pragma once

#include "host/gallery/store/gallery_file.hpp"

namespace faceveil::host {

std::vector<std::uint8_t> make_record(std::string_view id,
                                      std::span<const std::uint8_t> ciphertext);

// The ciphertext of `bytes` in a record; or none, if it is damaged.
std::span<const std::uint8_t> ciphertext_in(std::span<const std::uint8_t> record,
                                            std::string_view id, std::size_t bytes);

// Told of a damaged template, which is passed over unless it throws.
using Quarantine = std::function<void(Database&, const GalleryCheck::Damaged&)>;
// One that tells `on_damage`, or without that throws Refused.
Quarantine quarantine_for(const std::string& gallery, const OnDamage& on_damage);

// Steps through all the intact templates, in the order of their slots.
class RecordCursor {
 public:
  RecordCursor(std::size_t ciphertext_bytes, Quarantine quarantine)
      : bytes_(ciphertext_bytes), quarantine_(std::move(quarantine)) {}

  // Reads up to `most` more, or by default some megabytes. False once there are none.
  bool advance(Database& database, std::size_t most = 0);

  std::span<const std::uint8_t> ciphertext(std::size_t index) const {
    return std::span(ciphertexts).subspan(index * bytes_, bytes_);
  }

  std::vector<std::int64_t> slots;
  std::vector<std::string> ids;
  std::vector<std::uint8_t> ciphertexts;

 private:
  std::size_t bytes_;
  Quarantine quarantine_;
  std::int64_t last_ = 0;
  bool ended_ = false;
};

// How many ciphertexts to handle at a time.
std::size_t batch_of(std::size_t ciphertext_bytes);

}  // namespace faceveil::host
