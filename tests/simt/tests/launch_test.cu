// Correct kernels compute what a GPU would, and launches have a GPU's limits.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/transform.h>

#include <thread>
#include <utility>

#include "kernels/common/wrappers.cuh"
#include "tests/simt/tests/fixture.hpp"

namespace faceveil::simt {
namespace {

using kernels::launch;
using kernels::launch_thrust;
using kernels::ThrustArena;
using Launch = StandIn;

static_assert(alignof(uint2) == 8 && alignof(uint4) == 16 && sizeof(uint3) == 12);

template <class Function>
__global__ void __launch_bounds__(1024) evaluate(unsigned* __restrict__ out, Function function) {
  out[threadIdx.x] = function(threadIdx.x);
}

template <class OnDevice, class Expected>
void expect_threads(unsigned count, OnDevice on_device, Expected expected) {
  const OwnedStream stream;
  const DeviceWords out(count);
  EXPECT_OK(launch(evaluate<OnDevice>, 1, count, stream, out.data, on_device));
  EXPECT_EQ(out.read(stream), tabulate(count, expected));
}

TEST_F(Launch, ShufflesStayInTheirSectionOfTheWarp) {
  expect_threads(
      64, [](unsigned i) { return __shfl_sync(~0U, i, 11, 8); },
      [](unsigned i) { return i / 8 * 8 + 3; });
  expect_threads(
      64, [](unsigned i) { return __shfl_xor_sync(~0U, i, 5); }, [](unsigned i) { return i ^ 5; });
  expect_threads(
      64, [](unsigned i) { return __shfl_xor_sync(~0U, i, 16, 16); },
      [](unsigned i) { return i & ~16U; });
  expect_threads(
      64, [](unsigned i) { return __shfl_up_sync(~0U, i, 3); },
      [](unsigned i) { return i % 32 < 3 ? i : i - 3; });
  expect_threads(
      64, [](unsigned i) { return __shfl_down_sync(~0U, std::uint64_t{i} << 40, 3, 16) >> 40; },
      [](unsigned i) { return i % 16 > 12 ? i : i + 3; });
}

TEST_F(Launch, VotesCountOnlyTheLanesThatTakePart) {
  expect_threads(
      40, [](unsigned i) { return __ballot_sync(~0U, i % 2); },
      [](unsigned i) { return i < 32 ? 0xaaaaaaaa : 0xaa; });
  expect_threads(
      32, [](unsigned i) { return __ballot_sync(i < 8 ? 0xff : ~0xffU, 1); },
      [](unsigned i) { return i < 8 ? 0xff : ~0xffU; });
  expect_threads(
      64, [](unsigned i) { return __any_sync(~0U, i == 40); }, [](unsigned i) { return i >= 32; });
  expect_threads(
      64, [](unsigned i) { return __all_sync(~0U, i != 40); }, [](unsigned i) { return i < 32; });
}

TEST_F(Launch, IntegerIntrinsics) {
  EXPECT_EQ(__popc(0xf00f0001), 9);
  EXPECT_EQ(__umulhi(0xffffffff, 0xffffffff), 0xfffffffe);
  EXPECT_EQ(__funnelshift_l(0x33221100, 0x77665544, 40), 0x66554433U);
  EXPECT_EQ(__funnelshift_l(0x33221100, 0x77665544, 0), 0x77665544U);
  EXPECT_EQ(__funnelshift_r(0x33221100, 0x77665544, 40), 0x44332211U);
  EXPECT_EQ(__dp2a_lo(0x01000001, 0xf4f3f2f1, 0x10000), 0x1f2f1U);
  EXPECT_EQ(__dp2a_hi(0x01000001, 0xf4f3f2f1, 0x10000), 0x1f4f3U);
  EXPECT_EQ(__byte_perm(0x33221100, 0x77665544, 0x27f1), 0x22777711U);
  EXPECT_EQ(min(-1, 5U), 5U);
  EXPECT_EQ(max(-1, 5), 5);
}

__global__ void mark_position(unsigned* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  atomicAdd(out + block * blockDim.x * blockDim.y * blockDim.z + thread, 2);
  atomicOr(out, 1);
}

TEST_F(Launch, EveryThreadOfAGridRunsOnce) {
  on_ten_seeds([] {
    const OwnedStream stream;
    const DeviceWords out(24 * 105);
    EXPECT_OK(cudaMemsetAsync(out.data, 0, out.bytes, stream));
    EXPECT_OK(launch(mark_position, {2, 3, 4}, {3, 5, 7}, stream, out.data));
    EXPECT_EQ(out.read(stream), tabulate(24 * 105, [](unsigned i) { return i == 0 ? 3 : 2; }));
  });
}

__global__ void take_ticket(unsigned* tickets) { tickets[1 + threadIdx.x] = atomicAdd(tickets, 1); }

TEST_F(Launch, TheSeedDecidesTheSchedule) {
  const auto schedule = [](std::uint64_t seed) {
    reset({.seed = seed});
    const OwnedStream stream;
    const DeviceWords tickets(65);
    EXPECT_OK(cudaMemsetAsync(tickets.data, 0, tickets.bytes, stream));
    EXPECT_OK(launch(take_ticket, 1, 64, stream, tickets.data));
    return tickets.read(stream);
  };
  EXPECT_EQ(schedule(1), schedule(1));
  EXPECT_NE(schedule(1), schedule(2));
}

__global__ void do_nothing() {}

TEST_F(Launch, ShapesHaveTheHardwaresLimits) {
  const OwnedStream stream;
  const std::pair<dim3, dim3> refused[] = {
      {0, 1},          {1, 0},        {1, 1025},       {1, {32, 33}},
      {1, {1, 1, 65}}, {1U << 31, 1}, {{1, 65536}, 1}, {{1, 1, 65536}, 1}};
  for (const auto& [grid, block] : refused) {
    EXPECT_EQ(launch(do_nothing, grid, block, stream), cudaErrorInvalidConfiguration);
  }
  EXPECT_OK(launch(do_nothing, 1, 1024, stream));
  EXPECT_OK(launch(do_nothing, {1, 65535}, 1, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
}

TEST_F(Launch, ReportsAnEarlierErrorThatNobodyRead) {
  const OwnedStream stream;
  EXPECT_EQ(cudaSetDevice(5), cudaErrorInvalidDevice);
  EXPECT_EQ(launch(do_nothing, 1, 1, stream), cudaErrorInvalidDevice);
  EXPECT_OK(launch(do_nothing, 1, 1, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
}

TEST_F(Launch, NeedsAKernelImage) {
  for (const Config& config : {Config{.no_kernel_image = true}, Config{.capability = 70}}) {
    reset(config);
    EXPECT_EQ(launch(do_nothing, 1, 1, OwnedStream()), cudaErrorNoKernelImageForDevice);
  }
}

TEST_F(Launch, NeedsTheStreamAndTheMemoryOfTheCurrentDevice) {
  reset({.devices = 2});
  const OwnedStream first;
  const DeviceWords on_first(2);
  EXPECT_OK(cudaSetDevice(1));
  const OwnedStream second;
  EXPECT_EQ(launch(do_nothing, 1, 1, first), cudaErrorInvalidResourceHandle);
  EXPECT_DEATH(EXPECT_OK(launch(take_ticket, 1, 1, second, on_first.data)), "another device");
  EXPECT_OK(launch(do_nothing, 1, 1, second));
  EXPECT_OK(cudaStreamSynchronize(second));
  EXPECT_THAT(counters().launches, testing::ElementsAre(0, 1));
}

struct Odd {
  __host__ __device__ unsigned operator()(unsigned i) const { return 2 * i + 1; }
};

TEST_F(Launch, ThrustRunsInStreamOrder) {
  const OwnedStream stream, other;
  const DeviceWords out(100), scratch(64);
  const auto squares = [](auto policy, unsigned* begin, unsigned* end) {
    const thrust::counting_iterator<unsigned> zero(0);
    thrust::transform(policy, zero, zero + (end - begin), begin, Odd());
    thrust::inclusive_scan(policy, begin, end, begin);
  };
  EXPECT_OK(cudaMemsetAsync(out.data, 0, out.bytes, stream));
  EXPECT_OK(launch_thrust(squares,
                          ThrustArena(reinterpret_cast<char*>(scratch.data), scratch.bytes), stream,
                          out.data, out.data + 100));
  EXPECT_DEATH(scratch.read(other), "race between streams.*a Thrust algorithm writes");
  EXPECT_EQ(out.read(stream), tabulate(100, [](unsigned i) { return (i + 1) * (i + 1); }));
}

__global__ void reverse(unsigned* words) {
  FACEVEIL_SHARED(unsigned, copy, 64);
  copy[threadIdx.x] = __ldg(words + threadIdx.x);
  __syncthreads();
  words[threadIdx.x] = copy[63 - threadIdx.x];
}

TEST_F(Launch, HostThreadsShareTheRuntime) {
  const auto work = [](unsigned base) {
    const OwnedStream stream;
    const DeviceWords words(64);
    const Words rising = tabulate(64, [&](unsigned i) { return base + i; });
    EXPECT_OK(
        cudaMemcpyAsync(words.data, rising.data(), words.bytes, cudaMemcpyHostToDevice, stream));
    for (int round = 0; round < 21; ++round) {
      EXPECT_OK(launch(reverse, 1, 64, stream, words.data));
      const std::jthread waiter([&] { EXPECT_OK(cudaStreamSynchronize(stream)); });
    }
    EXPECT_EQ(words.read(stream), Words(rising.rbegin(), rising.rend()));
  };
  const std::jthread a(work, 100), b(work, 200), c(work, 300);
}

}  // namespace
}  // namespace faceveil::simt
