// What to look for in a picture, and what is found.
#pragma once

#include <vector>

#include "kernels/haar/cascade.hpp"

namespace faceveil::host::haar {

using kernels::haar::Picture;

// Scales run 1, scale_factor, scale_factor^2 and so on, whatever the sizes are. So searches whose
// ranges of sizes adjoin, such as 0 to 39 and 40 to 0, together give the hits of the whole search.
struct Search {
  Picture picture;            // up to 8192 x 8192; it may be a region of a larger one
  std::vector<int> cascades;  // by their place in the detector's set; they share the pyramid
  double scale_factor = 1.1;  // at least 1.01
  // Bounds on a hit's width, both included. A max_size of 0 is no bound. Pictures are never
  // enlarged, so no hit is smaller than its cascade's window.
  int min_size = 0, max_size = 0;
};

// In the pixels of the searched picture. By rounding, a box can stick out to the right and below,
// by up to half a pixel of its level and one more.
struct Box {
  int x, y, width, height;

  auto operator<=>(const Box&) const = default;
};

// For each of a search's cascades, the windows that passed: by scale, then row, then column.
using Hits = std::vector<std::vector<Box>>;

}  // namespace faceveil::host::haar
