// From a verdict for each group to one for each run, so that the host never learns which group of a
// face failed. It is a scan and a difference, because thrust::reduce_by_key waits for its stream.
#include <thrust/scan.h>
#include <thrust/transform.h>

#include "kernels/common/wrappers.cuh"
#include "kernels/newhope/cuda.hpp"

namespace faceveil::kernels::newhope::cuda {
namespace {

struct AnyInRun {
  const std::uint32_t* running_total;

  __host__ __device__ std::uint32_t operator()(const GroupRange& run) const {
    const std::uint32_t before = run.start == 0 ? 0 : running_total[run.start - 1];
    return running_total[run.start + run.groups - 1] != before;
  }
};

struct ReducePerRun {
  template <class Policy>
  void operator()(Policy policy, std::uint32_t* per_group, std::uint32_t groups,
                  const GroupRange* runs, std::uint32_t run_count, std::uint32_t* per_run) const {
    thrust::inclusive_scan(policy, per_group, per_group + groups, per_group);
    thrust::transform(policy, runs, runs + run_count, per_run, AnyInRun{per_group});
  }
};

}  // namespace

Status reduce_mismatches(const DeviceBatch& batch, ThrustArena scratch, Stream stream) {
  return launch_thrust(ReducePerRun{}, scratch, stream, batch.group_mismatches, batch.groups,
                       batch.runs, batch.run_count, batch.run_mismatches);
}

}  // namespace faceveil::kernels::newhope::cuda
