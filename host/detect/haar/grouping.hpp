// From the many windows that fire around an object to one box for it.
#pragma once

#include <span>
#include <vector>

#include "host/detect/haar/search.hpp"

namespace faceveil::host::haar {

struct Group {
  Box box;         // the mean of its hits
  int neighbours;  // how many hits those are

  auto operator<=>(const Group&) const = default;
};

// What cv::groupRectangles gives, in the same order. Hits whose edges all lie within `tolerance`
// times their size are joined. A group needs more than `min_neighbours` hits, and is dropped if it
// lies inside a stronger one. With `min_neighbours` 0, each hit is a group of its own.
[[nodiscard]] std::vector<Group> group(std::span<const Box> hits, int min_neighbours,
                                       double tolerance = 0.2);

}  // namespace faceveil::host::haar
