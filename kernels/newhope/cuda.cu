#include "kernels/newhope/cuda_group.cuh"

namespace faceveil::kernels::newhope::cuda {

template struct Launchers<Set::NewHope1024>;
template struct Launchers<Set::NewHope2048>;

}  // namespace faceveil::kernels::newhope::cuda
