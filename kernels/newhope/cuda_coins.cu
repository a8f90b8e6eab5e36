// Each group's coin, by SHAKE256. A thread takes a group: a Keccak state fits its registers, and
// spread over a warp it would leave most lanes idle.
#include "kernels/common/keccak.cuh"
#include "kernels/newhope/cuda.hpp"

namespace faceveil::kernels::newhope::cuda {
namespace {

// Small blocks spread even one face over a dozen multiprocessors.
constexpr int kThreads = 64;

// The last run that starts at or before `group`.
__device__ __forceinline__ const GroupRange& run_of(const GroupRange* runs, std::uint32_t count,
                                                    std::uint32_t group) {
  std::uint32_t first = 0;
#pragma unroll 1
  for (; count > 1; count -= count / 2) {
    if (runs[first + count / 2].start <= group) first += count / 2;
  }
  return runs[first];
}

__device__ __forceinline__ uint4 quad(std::uint64_t low, std::uint64_t high) {
  return make_uint4(low, low >> 32, high, high >> 32);
}

template <int N>
__global__ void __launch_bounds__(kThreads)
    coins_kernel(const GroupRange* __restrict__ runs, std::uint32_t run_count,
                 const std::uint64_t* __restrict__ plain, std::uint32_t groups,
                 uint4* __restrict__ coins) {
  const std::uint32_t group = blockIdx.x * kThreads + threadIdx.x;
  if (group >= groups) return;
  const GroupRange& run = run_of(runs, run_count, group);
  constexpr int kMessageWords = N / 64, kHead = GroupRange::kPrefixWords + 1;
  const std::uint64_t* message = plain + std::size_t{group} * kMessageWords;

  std::uint64_t state[25] = {};
#pragma unroll
  for (int i = 0; i < GroupRange::kPrefixWords; ++i) state[i] = run.prefix[i];
  state[GroupRange::kPrefixWords] = run.first_index + (group - run.start);
#pragma unroll
  for (int i = kHead; i < kHead + kMessageWords; ++i) {
    state[i % kShakeRateWords] ^= message[i - kHead];
    if ((i + 1) % kShakeRateWords == 0) keccak(state);
  }
  state[(kHead + kMessageWords) % kShakeRateWords] ^= kShakePadStart;
  state[kShakeRateWords - 1] ^= kShakePadEnd;
  keccak(state);

  coins[group] = quad(state[0], state[1]);
  coins[groups + group] = quad(state[2], state[3]);
}

}  // namespace

Status hash_coins(const DeviceBatch& batch, Stream stream) {
  return launch(params(batch.set).n == 1024 ? &coins_kernel<1024> : &coins_kernel<2048>,
                (batch.groups + kThreads - 1) / kThreads, kThreads, stream, batch.runs,
                batch.run_count, reinterpret_cast<const std::uint64_t*>(batch.plain), batch.groups,
                reinterpret_cast<uint4*>(batch.coins));
}

}  // namespace faceveil::kernels::newhope::cuda
