// Cuts the search of a large picture into an image pyramid of overlapping tiles, so that the memory
// of one search is bounded and no size of face is left out.
#pragma once

#include <vector>

#include "pipeline/detect/scene.hpp"

namespace faceveil {

// In the pixels of the views.
struct Tiling {
  int side;          // of the largest tile
  int overlap;       // a face up to this size is whole in some tile
  int multiple = 1;  // of a tile's sides
};

// Each level has this share of the zoom of the one below.
inline constexpr float kPyramidStep = 1.0F / 3;

// Tiles of one size that cover `whole`: only itself, if it is small enough.
std::vector<View> tiles(const View& whole, Tiling tiling);

// The tiles of each level of `area`, from `zoom` up to the first level that is one tile.
std::vector<std::vector<View>> pyramid(const Box& area, float zoom, Pose pose, Tiling tiling);

}  // namespace faceveil
