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
  std::vector<RecordInfo> faces;        // only their tracks, rectangles and shapes
  bool operator==(const PhotoInfo&) const = default;
};

std::size_t sealed_photo_bytes(std::span<const PublicKey> recipients, std::size_t faces,
                               std::size_t file_bytes);

// Under a fresh secret. It takes the scheme from the recipients. Throws Error past the limits.
std::vector<std::uint8_t> seal_photo(std::span<const PublicKey> recipients, PhotoInfo info,
                                     Bytes file);

// Authenticates nothing. Throws Refused unless the bytes are well formed and within the limits.
PhotoInfo parse_sealed_photo(Bytes sealed);

// The file. Throws Refused for a wrong key, or if any byte has been changed.
[[nodiscard]] kernels::SecretVector<std::uint8_t> open_photo(std::span<const SecretKey> keys,
                                                             Bytes sealed);

}  // namespace faceveil::host
