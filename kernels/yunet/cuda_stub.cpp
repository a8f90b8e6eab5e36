#include "kernels/yunet/cuda.hpp"

namespace faceveil::kernels::yunet::cuda {

Status make_views(Shape, const PlacedView*, const std::uint8_t*, std::uint32_t*, Stream) {
  return kNoCuda;
}
Status run_unit(Shape, Unit, const float*, const void*, const float*, float*, Stream) {
  return kNoCuda;
}
Status select_anchors(Shape, int, int, const float*, float, Anchor*, std::uint32_t*, std::uint32_t,
                      Stream) {
  return kNoCuda;
}

}  // namespace faceveil::kernels::yunet::cuda
