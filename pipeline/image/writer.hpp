// Writes one picture as a file.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "pipeline/image/metadata.hpp"
#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/io/output_file.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil::image {

// Whether a picture can be written under that name: JPEG, PNG, WebP, TIFF, BMP, HEIC, AVIF or GIF.
bool is_writable_name(const std::filesystem::path& path);
// Whether that kind of file can hold the pixels exactly.
bool is_lossless_name(const std::filesystem::path& path);
// Throws UsageError, saying what `path` is for, unless it ends in .png.
void require_png_name(const std::filesystem::path& path, std::string_view what);
// Throws UsageError for a lossless picture of a kind that never is.
void check_lossless(const std::filesystem::path& path, bool lossless);

struct Quality {
  int level = 95;  // of the lossy kinds, from 1 to 100
  bool halves_colour = false;
  bool lossless = false;
  bool progressive = false;  // a smaller JPEG file, and slower to make
};

// With the picture's ICC profile. A kind that has no transparency shows it over white.
std::vector<std::uint8_t> encode(const AVFrame& upright, Kind kind, Quality quality,
                                 const std::string& name);

// Upright, as the kind that the file's name says. JPEG and PNG take `metadata`. Does not commit.
void write(const AVFrame& picture, Orientation orientation, const OutputFile& file,
           bool lossless = false, const Metadata& metadata = {});

}  // namespace faceveil::image
