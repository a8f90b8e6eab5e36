// The names of a segmented recording's files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

#include "faceveil/clock.hpp"

namespace faceveil {

class SegmentNames {
 public:
  // The file's name may have strftime's conversions, and %0Nd for the number. %d is the number too,
  // unless there is another conversion. With neither, the number goes before the extension.
  explicit SegmentNames(const std::filesystem::path& pattern);

  bool tells_time() const { return tells_time_; }

  // Carries on after the highest number in the folder, so that a camera can be restarted, and
  // passes over a time's name that is taken.
  void skip_existing();

  // For a segment that starts then, which a name shows in local time, or in UTC if Z follows its
  // seconds.
  std::filesystem::path next(WallTime start);

 private:
  std::filesystem::path folder_;
  std::string before_, after_;
  int digits_ = 0;  // 0 if the name has no number
  bool tells_time_ = false, skips_ = false;
  std::uint64_t next_ = 0;
  std::set<std::filesystem::path> given_;  // unless it skips
};

}  // namespace faceveil
