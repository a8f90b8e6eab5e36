// Adds the rectangles of a regions file to their frames.
#pragma once

#include <cstddef>
#include <string>

#include "faceveil/video.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

// A row that matches nothing means that the list was made for another video, or counts in another
// way, and so that faces stay visible. That is an Error.
class GivenRegions {
 public:
  GivenRegions(RegionList list, const Observer& observer);

  // Takes every frame, in order.
  void add_to(Frame& frame);

  // After the last frame. Rows past the end of a damaged input get only a warning.
  void check_all_used(bool input_is_damaged) const;

  // The first of many track numbers that the list does not use.
  std::uint32_t first_free_track() const;

 private:
  std::string place(const Region& region) const;

  RegionList list_;
  const Observer& observer_;
  std::size_t next_ = 0;
  std::uint64_t frames_ = 0;
  bool warned_of_clipping_ = false;
};

}  // namespace faceveil
