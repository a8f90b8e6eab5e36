#include "kernels/newhope/cuda_stub.hpp"
#include "kernels/newhope/bench/routines.hpp"

namespace faceveil::kernels::newhope::cuda {

template struct Launchers<Set::Paper1024>;
template struct Launchers<Set::Paper2048>;

Status ntt(int, const std::uint32_t*, std::uint16_t*, std::uint32_t, Stream) { return kNoCuda; }

}  // namespace faceveil::kernels::newhope::cuda
