// The kinds of picture file, by their first bytes and by their names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "host/base/hashing.hpp"

namespace faceveil::image {

using host::as_bytes;
using host::as_text;
using host::Bytes;

enum class Kind { Jpeg, Png, Heic, Avif, Webp, Gif, Tiff, Bmp, Pnm, Jpeg2000, JpegXl };

// So many bytes tell the kind.
inline constexpr std::size_t kSignatureBytes = 64;

// Nothing for a video, a sequence of HEIF pictures, or anything else.
std::optional<Kind> kind_of(Bytes start);
// Of what is no picture: whether FFmpeg knows those bytes as the start of a video.
bool looks_like_video(Bytes start);
bool is_avif_sequence(Bytes start);
// As kind_of, and nothing unless it is a regular file that can be read.
std::optional<Kind> kind_of_file(const std::filesystem::path& path);
// By the extension, in any case.
std::optional<Kind> kind_named(const std::filesystem::path& path);

// Without the dot.
std::string usual_extension(Kind kind);

// Throws Error, naming its kind, for a picture file that cannot be read whole, such as a camera's
// raw file. It goes by the name and by the first bytes.
void refuse_unreadable_kind(const std::filesystem::path& path, Bytes start);
[[noreturn]] void refuse_raw_file(const std::string& name);

}  // namespace faceveil::image
