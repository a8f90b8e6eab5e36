// Opens a concealed photo. Each is as its namesake for videos.
#pragma once

#include <filesystem>
#include <optional>

#include "faceveil/evidence.hpp"
#include "host/recording/sealed_photo.hpp"
#include "pipeline/image/image.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

// Read, and not yet opened.
struct ConcealedPhoto {
  explicit ConcealedPhoto(const std::filesystem::path& path);

  std::string name, file;
  std::vector<std::uint8_t> sealed;
  host::PhotoInfo info;
};

// Anyone with the public key can seal a photo, and the masks must fall on its original. Throws
// Refused if they would not.
void require_sealed_size(const image::Image& original, const host::PhotoInfo& info);

// The sealed picture, with the faces that are not chosen masked again.
struct ChosenFaces {
  av::Picture picture;
  image::Metadata metadata;
  std::vector<bool> is_chosen;  // for each face
  std::optional<PersonReport> person;
};
// Without a mask, it uses the photo's own.
ChosenFaces choose_faces(const ConcealedPhoto& photo, host::Bytes original,
                         const ResealOptions& options, std::optional<Mask> mask,
                         const Observer& observer);

// With no output and no sheet, it only verifies.
VideoSummary decrypt_photo(const std::vector<SecretKey>& keys, const std::filesystem::path& input,
                           const Output& output, const DecryptOptions& options,
                           const Observer& observer);

VideoSummary inspect_photo(const std::filesystem::path& input,
                           const std::function<void(const Region&)>& each_face);

// The sealed bytes of a file that is a concealed photo, if they are well formed.
std::optional<std::vector<std::uint8_t>> sealed_part_of(const std::filesystem::path& input);

}  // namespace faceveil
