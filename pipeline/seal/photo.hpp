// Conceals a photo as a photo.
#pragma once

#include <filesystem>
#include <string>

#include "faceveil/video.hpp"

namespace faceveil {

// As encrypt_video, for an output that is named as a picture.
VideoSummary encrypt_photo(Engine& engine, const std::vector<PublicKey>& recipients,
                           const std::filesystem::path& input, const Output& output,
                           const EncryptOptions& options, const Observer& observer);

// Throws Error: an output that was made from this input would lack what is sealed in it.
[[noreturn]] void refuse_concealed_photo(const std::string& name);

}  // namespace faceveil
