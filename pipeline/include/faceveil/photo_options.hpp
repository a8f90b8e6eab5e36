// What a program can say about photos without linking the code that reads them.
#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace faceveil {

struct PhotoOptions {
  std::filesystem::path model;     // ONNX, or a TensorFlow graph in .pb; empty means SFace
  std::string preprocessing;       // a preset, KEY=VALUE settings or both; SFace needs none
  std::filesystem::path detector;  // a YuNet; empty means the one in model_folder()
  bool largest_face = false;       // of a photo with several, which is otherwise unusable
  std::function<void(const std::string&)> warn;  // told when a model is downloaded; may be empty
};

// By the extension, in any case. Kinds that FFmpeg may not read count too, so that such a photo is
// reported, and not passed over.
inline bool is_photo_name(const std::filesystem::path& path) {
  constexpr std::string_view kExtensions[] = {
      ".jpg", ".jpeg", ".jpe", ".jfif", ".png",  ".webp", ".tif",  ".tiff", ".bmp", ".gif", ".pgm",
      ".ppm", ".pnm",  ".jp2", ".jxl",  ".avif", ".heic", ".heif", ".dng",  ".cr2", ".nef", ".arw"};
  std::string extension = path.extension();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  return std::ranges::count(kExtensions, extension) > 0;
}

}  // namespace faceveil
