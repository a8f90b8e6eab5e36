// Compiles the cascade kernels for each instruction set.
#include <memory>
#include <vector>

#include "kernels/haar/reference.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/haar/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/haar/simd_sieve-inl.hpp"

#if FACEVEIL_HAS_VECTORS

HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::haar::simd::HWY_NAMESPACE {

// Two thirds of a megabyte, which a thread keeps once it has scanned a band.
struct Workspace {
  Tile tile;
  Sieve sieve;
  std::vector<std::uint8_t> skip_first;  // by cascade, then row
};

class Cascades final : public CpuCascades {
 public:
  explicit Cascades(std::span<const Cascade> cascades) {
    for (const Cascade& cascade : cascades) cascades_.emplace_back(cascade);
  }

  void scan(const Band& band, std::vector<Hit>& hits) const override {
    thread_local std::unique_ptr<Workspace> work;
    if (!work) work = std::make_unique<Workspace>();

    int columns = 0, width = 0, height = 0;
    for (const int index : band.cascades) {
      const Compiled& cascade = cascades_[index];
      columns = std::max(columns, band.level.columns(cascade.width));
      width = std::max(width, cascade.width);
      height = std::max(height, cascade.height);
    }
    const int end = band.first_row + band.rows;
    for (int row = band.first_row; row < end; row += kTileRows) {
      work->skip_first.assign(band.cascades.size() * kTileRows, 0);
      for (int column = 0; column < columns; column += kTileColumns) {
        const Extent extent = {column, row, std::min(kTileColumns, columns - column),
                               std::min(kTileRows, end - row)};
        work->tile.fill(band, extent, width, height);
        scan_tile(band, extent, *work, hits);
      }
    }
  }

 private:
  void scan_tile(const Band& band, const Extent& whole, Workspace& work,
                 std::vector<Hit>& hits) const {
    const Compiled* measured = nullptr;
    for (int slot = 0; slot < std::ssize(band.cascades); ++slot) {
      const Compiled& cascade = cascades_[band.cascades[slot]];
      Extent extent = whole;
      extent.columns = std::min(whole.columns, band.level.columns(cascade.width) - whole.column);
      extent.rows = std::min(whole.rows, band.level.rows(cascade.height) - whole.row);
      if (extent.columns <= 0 || extent.rows <= 0) continue;
      if (!measured || measured->width != cascade.width || measured->height != cascade.height) {
        work.tile.measure(extent, cascade.width, cascade.height);
        measured = &cascade;
      }
      for (const int place :
           work.sieve.run(cascade, work.tile, extent, &work.skip_first[slot * kTileRows])) {
        hits.push_back({slot, extent.row + place / kPitch, extent.column + place % kPitch});
      }
    }
  }

  std::vector<Compiled> cascades_;
};

}  // namespace faceveil::kernels::haar::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace faceveil::kernels::haar::simd::HWY_NAMESPACE {

std::unique_ptr<CpuCascades> load_cascades(std::span<const Cascade> set) {
  return std::make_unique<Cascades>(set);
}

}  // namespace faceveil::kernels::haar::simd::HWY_NAMESPACE

#endif

#if HWY_ONCE
namespace faceveil::kernels::haar {

std::unique_ptr<CpuCascades> load_on_cpu(InstructionSet set, std::span<const Cascade> cascades) {
  using namespace simd;
  return FACEVEIL_DISPATCH(set, load_cascades)(cascades);
}

}  // namespace faceveil::kernels::haar
#endif
