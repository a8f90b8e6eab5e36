#include "kernels/idface/cuda.hpp"

namespace faceveil::kernels::idface::cuda {

Status add_zeros(const Tables*, const Coin*, Ciphertext*, std::uint32_t, Stream) { return kNoCuda; }
Status encrypt(const Tables*, const Coin*, Ciphertext*, std::uint32_t, Stream) { return kNoCuda; }
Status extract(const Tables*, const InnerProduct*, const Ciphertext*, Extract*, std::uint32_t,
               Stream) {
  return kNoCuda;
}
Status scan_blocks(const Tables*, const ScanShape&, const std::uint8_t*, const Ciphertext*,
                   std::uint8_t*, Stream) {
  return kNoCuda;
}

}  // namespace faceveil::kernels::idface::cuda
