// The top of each probe's ranks, and their decisions. One sort serves all the probes of a launch,
// because a rank starts with its probe's number.
#include <thrust/sort.h>
#include <thrust/tabulate.h>

#include "kernels/common/wrappers.cuh"
#include "kernels/mlwe/cuda.hpp"

namespace faceveil::kernels::mlwe::cuda {
namespace {

struct Decide {
  const Rank* sorted;
  std::uint32_t owners, top, threshold;

  __host__ __device__ Nearest operator()(std::uint32_t place) const {
    const Rank rank = sorted[place / top * owners + place % top];
    const std::uint32_t distance = static_cast<std::uint16_t>(rank >> 32);
    return {static_cast<std::uint32_t>(rank), distance, distance <= threshold};
  }
};

struct SortAndDecide {
  template <class Policy>
  void operator()(Policy policy, Rank* ranks, std::uint32_t probes, std::uint32_t owners,
                  std::uint32_t top, std::uint32_t threshold, Nearest* nearest) const {
    thrust::sort(policy, ranks, ranks + probes * owners);
    thrust::tabulate(policy, nearest, nearest + probes * top,
                     Decide{ranks, owners, top, threshold});
  }
};

}  // namespace

Status select_nearest(const DeviceSearch& search, ThrustArena scratch, Stream stream) {
  return launch_thrust(SortAndDecide{}, scratch, stream, search.ranks, search.probe_count,
                       search.owners, search.top, search.threshold, search.nearest);
}

}  // namespace faceveil::kernels::mlwe::cuda
