// FFmpeg 5 tells the EXIF orientation of a JPEG picture, but not that of a PNG, TIFF or WebP one.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "pipeline/picture/orientation.hpp"

namespace faceveil {

// Nothing unless the bytes are a file of those three kinds that states it.
std::optional<Orientation> exif_orientation(std::span<const std::uint8_t> file);

// Why FFmpeg would lose some or all of a TIFF file without a word, as a clause; otherwise empty.
std::string_view unreadable_part_of_tiff(std::span<const std::uint8_t> file);

}  // namespace faceveil
