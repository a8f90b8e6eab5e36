#include "kernels/mlwe/cuda.hpp"

namespace faceveil::kernels::mlwe::cuda {

Status run_templates(const TemplateBatch&, const std::int32_t*, std::uint8_t*, Stream) {
  return kNoCuda;
}
Status rank_owners(const DeviceSearch&, Stream) { return kNoCuda; }
Status select_nearest(const DeviceSearch&, ThrustArena, Stream) { return kNoCuda; }

}  // namespace faceveil::kernels::mlwe::cuda
