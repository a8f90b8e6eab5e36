// Which files of a folder a camera wrote. Each has an empty namesake in the hidden folder
// .segments, so forgetting one needs no room on the disk. A namesake's time is its last frame's.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "faceveil/clock.hpp"

namespace faceveil {

class SegmentIndex {
 public:
  explicit SegmentIndex(const std::filesystem::path& folder) : path_(folder / ".segments") {}

  const std::filesystem::path& path() const { return path_; }

  // Throws Error.
  void add(const std::filesystem::path& segment) const;
  void stamp(const std::filesystem::path& segment, WallTime last_frame) const;
  // The latest of all times, if it cannot be read.
  std::filesystem::file_time_type stamp_of(const std::filesystem::path& segment) const;
  void forget(const std::filesystem::path& segment) const;

  // Oldest first. Some may be gone, or have no name yet.
  std::vector<std::filesystem::path> segments() const;
  std::optional<WallTime> last_frame() const;

 private:
  std::filesystem::path path_;
};

}  // namespace faceveil
