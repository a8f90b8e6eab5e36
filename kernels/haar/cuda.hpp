// Haar cascades on a GPU. All pointers are to device memory.
#pragma once

#include "kernels/common/stream.hpp"

#include <cstdint>

#include "kernels/haar/tiles.hpp"

namespace faceveil::kernels::haar::cuda {

struct CascadeEntry {
  int width, height;
  std::uint32_t first_stage, stages;
};

// The tables of several cascades, joined: every index counts from the start of its array.
struct CascadeTables {
  const CascadeEntry* entries;
  const Stage* stages;
  const Tree* trees;
  const Node* nodes;
};

// Queues the scan of `tiles` tiles, at least 1, and returns at once. It writes kGpuTileRows marks
// for each.
[[nodiscard]] Status scan_tiles(const CascadeTables& cascades, const TileGrid* grids,
                                std::uint32_t grid_count, const std::uint8_t* pixels, Marks* marks,
                                std::uint32_t tiles, Stream stream);

}  // namespace faceveil::kernels::haar::cuda
