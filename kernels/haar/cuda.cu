// A block takes a tile of windows from the picture's bytes to its verdicts. The level and its sums
// exist only in shared memory, so a frame is one launch however many scales and searches it has.
//
// The first stage runs on all windows, a warp to a row. Warp votes compact the survivors, which get
// a thread each while they are many, and a warp each, with a tree to a lane, once they are few.
#include <cmath>
#include <cstddef>

#include "kernels/common/wrappers.cuh"
#include "kernels/haar/cuda.hpp"

namespace faceveil::kernels::haar::cuda {
namespace {

constexpr int kWarp = 32, kWarps = 8, kThreads = kWarp * kWarps;
constexpr unsigned kAllLanes = ~0U;
constexpr int kWindows = kGpuTileColumns * kGpuTileRows;
constexpr unsigned kFewWindows = 32;
static_assert(kGpuTileColumns == kWarp);

// The table has a row for each row of windows, with sums of squares over the windows' inner height,
// and then the integral image. The pitch is odd, so threads on different rows use different banks.
constexpr int kPitch = 2 * (kGpuTileColumns - 1) + kMaxWindow + 1;
constexpr int kTableRows = kGpuTileRows + 2 * (kGpuTileRows - 1) + kMaxWindow + 1;
constexpr int kIntegral = kGpuTileRows * kPitch;
static_assert(kPitch % 2 == 1 && kPitch <= kThreads && kTableRows <= kThreads);

struct Tile {
  int column, row, columns, rows;  // of windows
  int step, window_width, window_height;

  __device__ int width() const { return (columns - 1) * step + window_width; }
  __device__ int height() const { return (rows - 1) * step + window_height; }
  // The address of the top left corner of a window, numbered row by row.
  __device__ unsigned corner(const SharedWords& table, unsigned window) const {
    return table.address(kIntegral + (window / kWarp * kPitch + window % kWarp) * step);
  }
};

__device__ int lane() { return static_cast<int>(threadIdx.x % kWarp); }
__device__ int warp() { return static_cast<int>(threadIdx.x / kWarp); }

__device__ TileGrid own_grid(const TileGrid* grids, std::uint32_t count) {
  std::uint32_t low = 0, high = count;
  while (high - low > 1) {
    const std::uint32_t middle = (low + high) / 2;
    if (grids[middle].first_tile <= blockIdx.x) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return grids[low];
}

__device__ Tile own_tile(const TileGrid& grid, const CascadeEntry& cascade) {
  const int index = static_cast<int>(blockIdx.x - grid.first_tile);
  const int column = index % grid.tiles_across() * kGpuTileColumns;
  const int row = index / grid.tiles_across() * kGpuTileRows;
  return {column,
          grid.first_row + row,
          min(grid.columns - column, kGpuTileColumns),
          min(grid.rows - row, kGpuTileRows),
          grid.level.step,
          cascade.width,
          cascade.height};
}

// Puts pixel (x, y) of the tile where the integral image will have (x + 1, y + 1).
__device__ void resample(const Picture& picture, const Level& level, const Tile& tile, int* table) {
  constexpr int kPerLane = (kPitch + kWarp - 1) / kWarp;
  Tap across[kPerLane];
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) {
    const int x = min(i * kWarp + lane(), tile.width() - 1);
    across[i] = tap(tile.column * tile.step + x, picture.width, level.width);
  }
  for (int y = warp(); y < tile.height(); y += kWarps) {
    const Tap down = tap(tile.row * tile.step + y, picture.height, level.height);
#pragma unroll
    for (int i = 0; i < kPerLane; ++i) {
      const int x = i * kWarp + lane();
      if (x < tile.width())
        table[kIntegral + (y + 1) * kPitch + x + 1] = sample(picture, across[i], down);
    }
  }
}

// A thread to a column.
__device__ void sum_down(const Tile& tile, int* table) {
  if (static_cast<int>(threadIdx.x) >= tile.width()) return;
  int* squares = table + threadIdx.x + 1;
  int* sums = squares + kIntegral;
  const auto square = [&](int y) { return sums[(y + 1) * kPitch] * sums[(y + 1) * kPitch]; };

  int total = 0, top = 1, bottom = 1;
  for (int row = 0; row < tile.rows; ++row) {
    for (; bottom < row * tile.step + tile.window_height - 1; ++bottom) total += square(bottom);
    for (; top < row * tile.step + 1; ++top) total -= square(top);
    squares[row * kPitch] = total;
  }
  sums[0] = total = 0;
  for (int y = 1; y <= tile.height(); ++y) sums[y * kPitch] = total += sums[y * kPitch];
}

// A thread to a row. No sum exceeds 94 * 30 * 255^2 < 2^28.
__device__ void sum_across(const Tile& tile, int* table) {
  const int row = static_cast<int>(threadIdx.x);
  if (row < kGpuTileRows ? row >= tile.rows : row - kGpuTileRows > tile.height()) return;
  int* sums = table + row * kPitch;
  int total = sums[0] = 0;
  for (int x = 1; x <= tile.width(); ++x) sums[x] = total += sums[x];
}

// Each corner's address is one dot product with the four bytes of a Rect.
__device__ int box_sum(const SharedWords& table, unsigned origin, unsigned rect) {
  constexpr unsigned kAcross = sizeof(int), kDown = kPitch * sizeof(int) << 16;
  const unsigned first = __dp2a_lo(kAcross | kDown, rect, origin);
  const auto corner = [&](unsigned steps) { return table.at(__dp2a_hi(steps, rect, first)); };
  return corner(kAcross | kDown) - corner(kDown) - corner(kAcross) + table.at(first);
}

__device__ float contrast_of(const Tile& tile, const int* table, int row, int column) {
  const int width = tile.window_width - 2, height = tile.window_height - 2;
  const std::int64_t sum = box_sum({table}, tile.corner({table}, row * kWarp + column),
                                   0x0101 | width << 16 | height << 24);
  const int* along = table + row * kPitch + column * tile.step + 1;
  const std::int64_t squares = along[width] - along[0];
  return sqrtf(static_cast<float>(width * height * squares - sum * sum));
}

struct Window {
  unsigned corner;
  float contrast;
};

// A Node in words. Given its bytes, the compiler takes each word apart and joins it again.
struct alignas(Node) NodeWords {
  unsigned rects[kRects], weights;
  float threshold;
  int vote;
};
static_assert(sizeof(NodeWords) == sizeof(Node) &&
              offsetof(NodeWords, weights) == offsetof(Node, weights));

struct Forest {
  const Tree* __restrict__ trees;
  const NodeWords* __restrict__ nodes;
  SharedWords table;

  __device__ int vote(Tree tree, const Window& window) const {
    for (std::uint32_t n = tree.first_node; n < tree.first_node + tree.nodes; ++n) {
      const NodeWords node = nodes[n];
      int value = 0;
#pragma unroll
      for (int i = 0; i < kRects; ++i) {
        const int weight = static_cast<int>(node.weights << (24 - 8 * i)) >> 24;
        if (i == kRects - 1 && weight == 0) break;  // most features have two
        value += weight * box_sum(table, window.corner, node.rects[i]);
      }
      if (static_cast<float>(value) < node.threshold * window.contrast) return node.vote;
    }
    return 0;
  }

  // Of the stage's trees `first`, `first + stride` and so on.
  __device__ int votes(Stage stage, const Window& window, unsigned first, unsigned stride) const {
    int total = 0;
    for (unsigned t = first; t < stage.trees; t += stride) {
      total += vote(trees[stage.first_tree + t], window);
    }
    return total;
  }

  __device__ bool passes(Stage stage, const Window& window) const {
    return votes(stage, window, 0, 1) >= stage.threshold;
  }

  __device__ bool passes_by_warp(Stage stage, const Window& window) const {
    int total = votes(stage, window, lane(), kWarp);
#pragma unroll
    for (int flip = kWarp / 2; flip > 0; flip /= 2)
      total += __shfl_xor_sync(kAllLanes, total, flip);
    return total >= stage.threshold;
  }
};

// Called by whole warps. Adds the windows of the lanes that keep theirs, with one atomic.
__device__ void append(bool keep, unsigned window, std::uint16_t* list, unsigned* count) {
  const unsigned kept = __ballot_sync(kAllLanes, keep);
  if (kept == 0) return;
  const unsigned start =
      __shfl_sync(kAllLanes, lane() == 0 ? atomicAdd(count, __popc(kept)) : 0, 0);
  if (keep) list[start + __popc(kept & ((1U << lane()) - 1))] = static_cast<std::uint16_t>(window);
}

__global__ void __launch_bounds__(kThreads)
    cascade_kernel(const CascadeEntry* entries, const Stage* all_stages, const Tree* trees,
                   const Node* nodes, const TileGrid* grids, std::uint32_t grid_count,
                   const std::uint8_t* pixels, Marks* all_marks) {
  FACEVEIL_SHARED(int, table, kTableRows* kPitch);
  FACEVEIL_SHARED(float, contrasts, kWindows);
  // Stage s reads list s % 2 and count s % 3. The third count is cleared meanwhile, which saves a
  // barrier in every stage.
  FACEVEIL_SHARED(std::uint16_t, lists, 2 * kWindows);
  FACEVEIL_SHARED(unsigned, counts, 3);

  const TileGrid grid = own_grid(grids, grid_count);
  const CascadeEntry cascade = entries[grid.cascade];
  const Tile tile = own_tile(grid, cascade);
  const Stage* stages = all_stages + cascade.first_stage;
  const Forest forest = {trees, reinterpret_cast<const NodeWords*>(nodes), {table}};
  Marks* marks = all_marks + blockIdx.x * kGpuTileRows;

  if (threadIdx.x < 3) counts[threadIdx.x] = 0;
  resample({pixels + grid.pixels, grid.picture_width, grid.picture_width, grid.picture_height},
           grid.level, tile, table);
  __syncthreads();
  sum_down(tile, table);
  __syncthreads();
  sum_across(tile, table);
  __syncthreads();

  const float flat = flat_contrast(inner_pixels(cascade.width, cascade.height));
  for (int row = warp(); row < kGpuTileRows; row += kWarps) {
    const unsigned window = row * kWarp + lane();
    const bool inside = row < tile.rows && lane() < tile.columns;
    const float contrast = contrasts[window] = inside ? contrast_of(tile, table, row, lane()) : 0;
    const bool passed =
        contrast > flat && forest.passes(stages[0], {tile.corner({table}, window), contrast});
    const unsigned failed = __ballot_sync(kAllLanes, contrast > flat && !passed);
    if (lane() == 0) marks[row] = {failed, 0};
    const bool surely_skipped = ((skipped(failed, 0) & skipped(failed, 1)) >> lane() & 1) != 0;
    append(passed && !surely_skipped, window, lists + kWindows, counts + 1);
  }

  unsigned stage = 1, count = 0;
  for (;; ++stage) {
    __syncthreads();
    count = counts[stage % 3];
    if (stage == cascade.stages || count <= kFewWindows) break;
    if (threadIdx.x == 0) counts[(stage + 2) % 3] = 0;
    for (unsigned i = threadIdx.x; i - lane() < count; i += kThreads) {
      const unsigned window = i < count ? lists[stage % 2 * kWindows + i] : 0;
      const bool passed = i < count && forest.passes(stages[stage], {tile.corner({table}, window),
                                                                     contrasts[window]});
      append(passed, window, lists + (stage + 1) % 2 * kWindows, counts + (stage + 1) % 3);
    }
  }

  for (unsigned i = warp(); i < count; i += kWarps) {
    const unsigned window = lists[stage % 2 * kWindows + i];
    const Window survivor = {tile.corner({table}, window), contrasts[window]};
    unsigned next = stage;
    while (next < cascade.stages && forest.passes_by_warp(stages[next], survivor)) ++next;
    if (next == cascade.stages && lane() == 0) {
      atomicOr(&marks[window / kWarp].passed_all, 1U << window % kWarp);
    }
  }
}

}  // namespace

Status scan_tiles(const CascadeTables& cascades, const TileGrid* grids, std::uint32_t grid_count,
                  const std::uint8_t* pixels, Marks* marks, std::uint32_t tiles, Stream stream) {
  return launch(cascade_kernel, tiles, kThreads, stream, cascades.entries, cascades.stages,
                cascades.trees, cascades.nodes, grids, grid_count, pixels, marks);
}

}  // namespace faceveil::kernels::haar::cuda
