// How cascade work is put to a GPU, and how it answers. The answer is two bits for every window, so
// its size is known beforehand and no number of hits can overflow it.
#pragma once

#include <cstdint>

#include "kernels/haar/cascade.hpp"

namespace faceveil::kernels::haar {

// The windows of one thread block. A row of them is a warp, and a word of marks.
inline constexpr int kGpuTileColumns = 32, kGpuTileRows = 16;

// Whole rows of tiles, for one cascade on one level.
struct TileGrid {
  std::uint32_t first_tile;  // tiles are numbered row by row, and on from one grid to the next
  std::uint32_t pixels;      // where the picture starts; its rows have no gaps
  int picture_width, picture_height;
  Level level;
  int cascade;
  int first_row, rows, columns;  // of windows

  constexpr int tiles_across() const { return (columns + kGpuTileColumns - 1) / kGpuTileColumns; }
};

// One row of a tile. Whether a window is skipped can depend on every tile to its left, so the
// reader of the marks applies that rule, and tiles need not wait for each other.
struct Marks {
  std::uint32_t failed_first;  // not flat, and failed the first stage
  std::uint32_t passed_all;    // may lack windows that are certain to be skipped
};

}  // namespace faceveil::kernels::haar
