// A photo's whole file, sealed, with the rectangles that its concealed picture hides.
// docs/formats/photos.md gives the bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/base/hashing.hpp"

namespace faceveil::host {

inline constexpr std::string_view kSealedPhotoMagic = "FVSEALED";
inline constexpr std::size_t kMaxPhotoBytes = std::size_t{1} << 30;
inline constexpr std::size_t kMaxPhotoFaces = std::size_t{1} << 16;

// What anyone can read.
struct PhotoInfo {
  Scheme scheme = Scheme::NewHope1024;
  std::uint32_t width = 0, height = 0;  // of the upright picture
  std::uint8_t mask = 0;                // 0 to 3
  std::string extension;                // of the original's name, without the dot
  Digest picture{};                     // of the concealed picture, as it is coded
  std::vector<RecordInfo> faces;        // only their tracks, rectangles, shapes and states
  bool is_derived = false;              // the file is a picture with only some faces
  // Of a signed photo: its commitment to the original, and the signed message. Otherwise empty.
  Digest commitment{};
  std::vector<std::uint8_t> signature;
  bool operator==(const PhotoInfo&) const = default;
};

struct PhotoSecret {
  kernels::SecretVector<std::uint8_t> file;
  SecretDigest salt{};  // of the commitment; zeros unless it is a signed photo's original
};

Digest commitment_to(const SecretDigest& salt, std::string_view extension, Bytes file);
// All of the fields that stay the same when the photo is sealed anew.
Digest signed_part_of(const PhotoInfo& info);

std::size_t sealed_photo_bytes(std::span<const PublicKey> recipients, std::size_t faces,
                               std::size_t file_bytes, std::size_t signature_bytes);

// Under a fresh secret. It takes the scheme from the recipients. Throws Error past the limits.
std::vector<std::uint8_t> seal_photo(std::span<const PublicKey> recipients, PhotoInfo info,
                                     Bytes file, const SecretDigest& salt = {});

// Authenticates nothing. Throws Refused unless the bytes are well formed and within the limits.
PhotoInfo parse_sealed_photo(Bytes sealed);
// Likewise: to how many keys it is sealed.
std::size_t recipients_of_photo(Bytes sealed);

// Throws Refused for a wrong key, or if any byte has been changed.
[[nodiscard]] PhotoSecret open_photo(std::span<const SecretKey> keys, Bytes sealed);

}  // namespace faceveil::host
