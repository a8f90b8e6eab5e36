#include "host/detect/haar/gpu_scan.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "host/runtime/in_flight_queue.hpp"

namespace faceveil::host::haar {
namespace {

using namespace kernels::haar;

constexpr std::size_t kTileBytes = kGpuTileRows * sizeof(Marks);

std::size_t area(const Picture& picture) {
  return static_cast<std::size_t>(picture.width) * picture.height;
}

bool same(const Picture& a, const Picture& b) {
  return a.pixels == b.pixels && a.stride == b.stride && a.width == b.width && a.height == b.height;
}

// Grids of tiles with the pictures that they lie on: one upload, one launch and one download.
class TileChunk {
 public:
  std::size_t tiles() const { return tiles_; }

  // Whether adding a grid on `picture` would bring the pixels to more than `limit`.
  bool overfilled_by(const Picture& picture, std::size_t limit) const {
    return !pictures_.empty() && !same(pictures_.back(), picture) &&
           pixels_ + area(picture) > limit;
  }

  void add(TileGrid grid, const Picture& picture, std::size_t pass, int slot) {
    if (pictures_.empty() || !same(pictures_.back(), picture)) {
      pictures_.push_back(picture);
      pixels_ += area(picture);
    }
    grid.pixels = pixels_ - area(picture);
    grid.first_tile = tiles_;
    tiles_ += grid.tiles_across() * ((grid.rows + kGpuTileRows - 1) / kGpuTileRows);
    grids_.push_back(grid);
    owners_.push_back({pass, slot});
  }

  // The marks, the grids, the pictures.
  std::size_t bytes() const {
    return tiles_ * kTileBytes + grids_.size() * sizeof(TileGrid) + pixels_;
  }

  Completion submit(const DeviceCascades& gpu, const Buffer& buffer) const {
    const std::size_t grid_bytes = grids_.size() * sizeof(TileGrid);
    const std::span input = buffer.span().subspan(tiles_ * kTileBytes);
    std::memcpy(input.data(), grids_.data(), grid_bytes);
    std::uint8_t* to = input.data() + grid_bytes;
    for (const Picture& picture : pictures_) {
      for (int y = 0; y < picture.height; ++y) {
        to = std::copy_n(picture.pixels + y * picture.stride, picture.width, to);
      }
    }
    return gpu.submit(input, grids_.size(), {buffer.as<Marks>(), tiles_ * kGpuTileRows});
  }

  void collect(const Marks* marks, PassHits& hits) const {
    for (std::size_t i = 0; i < grids_.size(); ++i) {
      for (int row = 0; row < grids_[i].rows; ++row) {
        read_row(marks, grids_[i], row, owners_[i].slot, hits[owners_[i].pass]);
      }
    }
  }

 private:
  struct Owner {
    std::size_t pass;
    int slot;
  };

  static void read_row(const Marks* marks, const TileGrid& grid, int row, int slot,
                       std::vector<Hit>& hits) {
    const int across = grid.tiles_across();
    const Marks* first =
        marks + (grid.first_tile + row / kGpuTileRows * across) * kGpuTileRows + row % kGpuTileRows;
    std::uint64_t skip = 0;
    for (int tile = 0; tile < across; ++tile) {
      const Marks& word = first[tile * kGpuTileRows];
      skip = skipped(word.failed_first, skip >> kGpuTileColumns);
      for (std::uint64_t left = word.passed_all & ~skip; left != 0; left &= left - 1) {
        hits.push_back(
            {slot, grid.first_row + row, tile * kGpuTileColumns + std::countr_zero(left)});
      }
    }
  }

  std::vector<TileGrid> grids_;
  std::vector<Owner> owners_;
  std::vector<Picture> pictures_;
  std::size_t pixels_ = 0, tiles_ = 0;
};

class ChunkedScan {
 public:
  ChunkedScan(std::span<const std::unique_ptr<DeviceCascades>> gpus, std::size_t turn,
              BufferPool& pool, std::size_t passes)
      : gpus_(gpus), turn_(turn), pool_(pool), hits_(passes), queue_(gpus.size()) {
    // Small chunks overlap their copies with each other's kernels.
    for (const auto& gpu : gpus) chunk_bytes_ = std::min(chunk_bytes_, gpu->device().room() / 31);
  }

  void add(const Pass& pass, std::size_t index, int slot, const Cascade& cascade) {
    TileGrid grid = {.picture_width = pass.picture.width,
                     .picture_height = pass.picture.height,
                     .level = pass.level,
                     .cascade = pass.cascades[slot],
                     .columns = pass.level.columns(cascade.width)};
    if (open_.overfilled_by(pass.picture, chunk_bytes_)) flush();
    // Each chunk uploads its picture again, so a large picture gets more tiles to a chunk.
    const std::size_t most = std::max(chunk_bytes_, area(pass.picture) / 8) / kTileBytes;
    const std::size_t across = grid.tiles_across();
    for (const int end = pass.level.rows(cascade.height); grid.first_row < end;
         grid.first_row += grid.rows) {
      if (open_.tiles() + across > most) flush();
      const int fit = static_cast<int>(std::max<std::size_t>((most - open_.tiles()) / across, 1));
      grid.rows = std::min(fit * kGpuTileRows, end - grid.first_row);
      open_.add(grid, pass.picture, index, slot);
    }
  }

  PassHits finish() {
    flush();
    queue_.complete_all();
    return std::move(hits_);
  }

 private:
  void flush() {
    if (open_.tiles() == 0) return;
    const auto chunk = std::make_shared<const TileChunk>(std::exchange(open_, {}));
    queue_.add({.out = pool_.take(chunk->bytes()),
                .on_complete =
                    [this, chunk](const Buffer& out) { chunk->collect(out.as<Marks>(), hits_); }},
               [&](const InFlightQueue::Staging& pinned) {
                 return chunk->submit(*gpus_[turn_++ % gpus_.size()], pinned.out);
               });
  }

  std::span<const std::unique_ptr<DeviceCascades>> gpus_;
  std::size_t turn_;
  BufferPool& pool_;
  std::size_t chunk_bytes_ = SIZE_MAX;
  PassHits hits_;
  TileChunk open_;
  InFlightQueue queue_;
};

}  // namespace

PassHits scan_on_gpus(std::span<const std::unique_ptr<DeviceCascades>> gpus, std::size_t turn,
                      BufferPool& pool, std::span<const Cascade> cascades,
                      std::span<const Pass> passes) {
  ChunkedScan scan(gpus, turn, pool, passes.size());
  for (std::size_t i = 0; i < passes.size(); ++i) {
    for (int slot = 0; slot < std::ssize(passes[i].cascades); ++slot) {
      scan.add(passes[i], i, slot, cascades[passes[i].cascades[slot]]);
    }
  }
  return scan.finish();
}

}  // namespace faceveil::host::haar
