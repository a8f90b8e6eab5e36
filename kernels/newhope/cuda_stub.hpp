#pragma once

#include "kernels/newhope/cuda.hpp"

namespace faceveil::kernels::newhope::cuda {

template <Set S>
Status Launchers<S>::encrypt(const DeviceBatch&, Stream) {
  return kNoCuda;
}
template <Set S>
Status Launchers<S>::decode(const DeviceBatch&, Stream) {
  return kNoCuda;
}
template <Set S>
Status Launchers<S>::reencrypt(const DeviceBatch&, Stream) {
  return kNoCuda;
}

}  // namespace faceveil::kernels::newhope::cuda
