// A cascade and a frame as flat files, so that detection can be timed without OpenCV or FFmpeg.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "host/detect/haar/detector.hpp"

namespace faceveil::bench {

// The textbook's settings, for our cascade and for OpenCV's alike.
inline constexpr double kScaleFactor = 1.1;
inline constexpr int kNeighbours = 5, kSmallestFace = 30;

struct HaarScene {
  static constexpr int kWidth = 640, kHeight = 480;

  static bool exists(const std::filesystem::path& folder);
  static HaarScene load(const std::filesystem::path& folder);
  void save(const std::filesystem::path& folder) const;

  // The faces that `detector`, which holds this cascade alone, finds in the frame.
  std::vector<host::haar::Group> faces(const host::haar::Detector& detector) const;

  host::haar::Cascade cascade;
  std::vector<std::uint8_t> grey;
};

}  // namespace faceveil::bench
