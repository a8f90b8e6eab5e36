// Writes one picture as PNG, JPEG, WebP, TIFF or BMP.
#pragma once

#include <filesystem>
#include <string_view>

#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/io/output_file.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil {

bool is_image_name(const std::filesystem::path& path);
// Throws UsageError, saying what `path` is for, unless it ends in .png.
void require_png_name(const std::filesystem::path& path, std::string_view what);
// Whether that kind of file can hold the pixels exactly.
bool is_lossless_image_name(const std::filesystem::path& path);

// Upright, in the format of the file's name, which must be an image's. Does not commit the file.
void write_image(const AVFrame& picture, Orientation orientation, const OutputFile& file,
                 bool lossless = false);

}  // namespace faceveil
