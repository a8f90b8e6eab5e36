#include "kernels/newhope/cuda_stub.hpp"

namespace faceveil::kernels::newhope::cuda {

template struct Launchers<Set::NewHope1024>;
template struct Launchers<Set::NewHope2048>;

Status hash_coins(const DeviceBatch&, Stream) { return kNoCuda; }
Status reduce_mismatches(const DeviceBatch&, ThrustArena, Stream) { return kNoCuda; }

}  // namespace faceveil::kernels::newhope::cuda
