// Opens a concealed photo. Each is as its namesake for videos.
#pragma once

#include <filesystem>
#include <optional>

#include "faceveil/video.hpp"
#include "host/recording/sealed_photo.hpp"

namespace faceveil {

// With no output and no sheet, it only verifies.
VideoSummary decrypt_photo(const std::vector<SecretKey>& keys, const std::filesystem::path& input,
                           const Output& output, const DecryptOptions& options,
                           const Observer& observer);

VideoSummary inspect_photo(const std::filesystem::path& input,
                           const std::function<void(const Region&)>& each_face);

// The sealed bytes of a file that is a concealed photo, if they are well formed.
std::optional<std::vector<std::uint8_t>> sealed_part_of(const std::filesystem::path& input);

}  // namespace faceveil
