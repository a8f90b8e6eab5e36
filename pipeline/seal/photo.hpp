// Conceals a photo as a photo.
#pragma once

#include <filesystem>
#include <string>

#include "faceveil/video.hpp"
#include "pipeline/image/image.hpp"
#include "pipeline/io/output_file.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

// As encrypt_video, for an output that is named as a picture.
VideoSummary encrypt_photo(Engine& engine, const std::vector<PublicKey>& recipients,
                           const std::filesystem::path& input, const Output& output,
                           const EncryptOptions& options, const Observer& observer);

// JPEG or PNG, by the name. Throws UsageError for any other, and for options that it cannot follow.
image::Kind concealed_kind(const std::filesystem::path& output, const EncryptOptions& options);

struct OriginalPhoto {
  image::Bytes file;
  const image::Image& image;
  std::string name, extension;
};
// Masks the faces of `frame`, which is the original decoded to 8 bits, and commits `file`. Of the
// options it follows the mask, the location and the signing key.
VideoSummary write_concealed_photo(const std::vector<PublicKey>& recipients,
                                   const OriginalPhoto& photo, const Frame& frame, OutputFile& file,
                                   const EncryptOptions& options, const Observer& observer);

// Throws Error: an output that was made from this input would lack what is sealed in it.
[[noreturn]] void refuse_concealed_photo(const std::string& name);

}  // namespace faceveil
