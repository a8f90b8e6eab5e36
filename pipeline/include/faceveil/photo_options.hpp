// What a program can say about photos without linking the code that reads them.
#pragma once

#include <cctype>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "faceveil/error.hpp"

namespace faceveil {

// It has no face or several, or cannot be read. The message names the file.
class UnusablePhoto : public Error {
 public:
  using Error::Error;
};

struct PhotoOptions {
  std::filesystem::path model;     // ONNX, or a TensorFlow graph in .pb; empty means SFace
  std::string preprocessing;       // a preset, KEY=VALUE settings or both; SFace needs none
  std::filesystem::path detector;  // a YuNet; empty means the one in model_folder()
  bool largest_face = false;       // of a photo with several, which is otherwise unusable
  std::function<void(const std::string&)> warn;  // told when a model is downloaded; may be empty
};

// In any case. `extensions` has a space after each.
inline bool has_extension_among(const std::filesystem::path& path, std::string_view extensions) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  return extension.size() > 1 && extensions.find(extension + ' ') != std::string_view::npos;
}

// Whether it is named as a camera's raw file, which faceveil cannot read.
inline bool is_raw_name(const std::filesystem::path& path) {
  return has_extension_among(
      path,
      ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .gpr .iiq .kdc .mef .mos .mrw "
      ".nef .nrw .orf .pef .raf .rw2 .rwl .sr2 .srf .srw .x3f ");
}

// Raw files count too, so that they are reported, and not passed over.
inline bool is_photo_name(const std::filesystem::path& path) {
  return is_raw_name(path) ||
         has_extension_among(
             path,
             ".jpg .jpeg .jpe .jfif .mpo .png .heic .heif .hif .avif .webp .gif .tif .tiff "
             ".bmp .pgm .ppm .pnm .jp2 .jxl ");
}

}  // namespace faceveil
