#include "kernels/newhope/bench/routines.hpp"
#include "kernels/newhope/cuda_group.cuh"

namespace faceveil::kernels::newhope::cuda {
namespace {

template <int N>
__global__ void __launch_bounds__(kThreads, kMinBlocks<N>)
    ntt_kernel(const std::uint32_t* tables, std::uint16_t* __restrict__ polys,
               std::uint32_t count) {
  FACEVEIL_SHARED(uint4, tiles, kWarps * kTileQuads);
  if (warp_item() >= count) return;
  const auto column = own_column<N>(tiles, tables);
  std::uint16_t* poly = polys + std::size_t{warp_item()} * N + column.index;
  std::uint32_t v[N / kColumns];
#pragma unroll
  for (int row = 0; row < N / kColumns; ++row) v[row] = poly[row * kColumns];
  ntt(column, v);
#pragma unroll
  for (int row = 0; row < N / kColumns; ++row) poly[row * kColumns] = reduce(v[row]);
}

}  // namespace

Status ntt(int n, const std::uint32_t* tables, std::uint16_t* polys, std::uint32_t count,
           Stream stream) {
  return launch_warps(n == 1024 ? &ntt_kernel<1024> : &ntt_kernel<2048>, count, stream, tables,
                      polys, count);
}

template struct Launchers<Set::Paper1024>;
template struct Launchers<Set::Paper2048>;

}  // namespace faceveil::kernels::newhope::cuda
