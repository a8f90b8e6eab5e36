// The signature of a concealed photo. docs/formats/signatures.md gives the bytes.
#pragma once

#include "faceveil/video.hpp"
#include "host/recording/sealed_photo.hpp"

namespace faceveil {

std::size_t photo_signature_bytes(const SigningKey& key);

// `visible` is the whole file without its sealed photo. `info` has its commitment.
std::vector<std::uint8_t> sign_photo(const SigningKey& key, const host::PhotoInfo& info,
                                     host::Bytes visible);

// As authenticate_video.
VideoSummary authenticate_photo(const Trust& trust, const std::vector<SecretKey>& keys,
                                const std::filesystem::path& input);

}  // namespace faceveil
