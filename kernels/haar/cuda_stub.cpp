#include "kernels/haar/cuda.hpp"

namespace faceveil::kernels::haar::cuda {

Status scan_tiles(const CascadeTables&, const TileGrid*, std::uint32_t, const std::uint8_t*, Marks*,
                  std::uint32_t, Stream) {
  return kNoCuda;
}

}  // namespace faceveil::kernels::haar::cuda
