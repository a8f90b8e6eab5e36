// Reads a cascade from OpenCV's XML into the tables that our own kernels run.
#pragma once

#include <filesystem>

#include "faceveil/error.hpp"
#include "host/detect/haar/cascade.hpp"

namespace faceveil {

// The file uses something that only cv::CascadeClassifier runs, such as tilted or LBP features.
class UnsupportedCascade : public Error {
 public:
  using Error::Error;
};

// Throws UnsupportedCascade, or a plain Error if the file is missing or broken.
[[nodiscard]] host::haar::Cascade read_cascade(const std::filesystem::path& path);

}  // namespace faceveil
