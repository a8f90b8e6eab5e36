// Faults planted in kernels, each beside its correct twin.
#include "kernels/common/wrappers.cuh"
#include "tests/simt/tests/fixture.hpp"

namespace faceveil::simt {
namespace {

using kernels::launch;
using KernelFault = StandIn;

// Runs a kernel that has one word of output for each thread.
Words run(void (*kernel)(unsigned*, bool), unsigned blocks, unsigned threads, bool faulty) {
  const OwnedStream stream;
  const DeviceWords out(blocks * threads);
  EXPECT_OK(launch(kernel, blocks, threads, stream, out.data, faulty));
  return out.read(stream);
}

// One writer and one reader, whom a random order alone would catch only half the time.
template <unsigned Reader, bool WholeBlock>
__global__ void hand_over(unsigned* out, bool faulty) {
  FACEVEIL_SHARED(unsigned, slot, 1);
  if (threadIdx.x == 0) slot[0] = 42;
  if (WholeBlock && !faulty) __syncthreads();
  if (WholeBlock || !faulty) __syncwarp();
  if (threadIdx.x == Reader) out[0] = slot[0];
}

TEST_F(KernelFault, MissingWarpBarrierBeforeARead) {
  expect_wrong_results(
      [](bool faulty) { return run(hand_over<1, false>, 1, 32, faulty)[0] == 42; });
}

TEST_F(KernelFault, WarpBarrierWhereTheBlockMustMeet) {
  expect_wrong_results(
      [](bool faulty) { return run(hand_over<32, true>, 1, 64, faulty)[0] == 42; });
}

template <unsigned Writer>
__global__ void overwrite(unsigned* out, bool faulty) {
  FACEVEIL_SHARED(unsigned, slot, 1);
  if (threadIdx.x == 0) slot[0] = 42;
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = slot[0];
  if (!faulty && Writer < warpSize) __syncwarp();
  if (!faulty && Writer >= warpSize) __syncthreads();
  if (threadIdx.x == Writer) slot[0] = 7;
}

TEST_F(KernelFault, MissingBarrierBeforeAWrite) {
  for (auto kernel : {overwrite<1>, overwrite<32>}) {
    expect_wrong_results([&](bool faulty) {
      const Words out = run(kernel, 2, 64, faulty);
      return out[0] == 42 && out[1] == 42;
    });
  }
}

template <bool Vote>
__global__ void exchange(unsigned* out, bool faulty) {
  FACEVEIL_SHARED(unsigned, slots, 32);
  slots[threadIdx.x] = threadIdx.x;
  const unsigned one = Vote ? __any_sync(~0U, 1) : __shfl_sync(~0U, threadIdx.x, 1);
  const unsigned own = slots[threadIdx.x];
  if (!faulty) __syncwarp();
  out[threadIdx.x] = own + slots[threadIdx.x ^ one];
}

TEST_F(KernelFault, VoteOrShuffleTakenForABarrier) {
  const Words sums = tabulate(32, [](unsigned i) { return i + (i ^ 1); });
  for (auto kernel : {exchange<true>, exchange<false>}) {
    expect_wrong_results([&](bool faulty) { return run(kernel, 1, 32, faulty) == sums; });
  }
}

__global__ void count_threads(unsigned* out, bool faulty) {
  FACEVEIL_SHARED(unsigned, count, 1);
  if (threadIdx.x == 0 && !faulty) count[0] = 0;
  __syncthreads();
  atomicAdd(count, 1);
  __syncthreads();
  out[threadIdx.x] = count[0];
}

TEST_F(KernelFault, SharedMemoryTakenForZero) {
  expect_wrong_results(
      [](bool faulty) { return run(count_threads, 1, 96, faulty) == Words(96, 96); });
}

__global__ void return_early(unsigned* /*out*/, bool faulty) {
  if (threadIdx.x >= (faulty ? 48 : 32)) return;
  __syncthreads();
}

__global__ void two_barriers(unsigned* /*out*/, bool faulty) {
  const bool first = !faulty || threadIdx.x < 32;
  if (first) __syncthreads();
  if (!first) __syncthreads();
}

__global__ void half_a_warp(unsigned* /*out*/, bool faulty) {
  if (threadIdx.x % 32 < 16) __syncwarp(faulty ? ~0U : 0xffff);
  __syncthreads();
}

TEST_F(KernelFault, DivergentBarrier) {
  for (auto kernel : {return_early, two_barriers, half_a_warp}) {
    expect_report("divergent barrier: thread .* waits at .*kernel_faults_test.cu:.*SEED=[0-9]+",
                  [&](bool faulty) { run(kernel, 1, 64, faulty); });
  }
}

__global__ void vote_for_others(unsigned* /*out*/, bool faulty) { __any_sync(faulty ? 1 : 3, 1); }

TEST_F(KernelFault, MaskWithoutItsOwnLane) {
  expect_report("leaves it out", [](bool faulty) { run(vote_for_others, 1, 2, faulty); });
}

template <unsigned Count>
__global__ void fill_shared(unsigned* /*out*/, bool faulty) {
  FACEVEIL_SHARED(unsigned, slots, Count);
  unsigned* volatile unbounded = slots;
  unbounded[threadIdx.x + faulty] = 1;
}

// An array of 32 words ends at the guard page; one of 33 ends in the slack before it.
TEST_F(KernelFault, SharedOverrun) {
  expect_report("overrun: byte 128 of 128 bytes of shared memory",
                [](bool faulty) { run(fill_shared<32>, 1, 32, faulty); });
  expect_report("overrun: byte 132 of 132 bytes of shared memory|use-after-poison",
                [](bool faulty) { run(fill_shared<33>, 1, 33, faulty); });
}

__global__ void declare_shared(unsigned* out, bool faulty) {
  FACEVEIL_SHARED(char, all_there_is, 48 << 10);
  out[0] = all_there_is[0] != 0;
  if (faulty) {
    FACEVEIL_SHARED(char, more, 1);
    out[0] = more[0] != 0;
  }
}

TEST_F(KernelFault, TooMuchSharedMemory) {
  expect_report("the limit is 49152", [](bool faulty) { run(declare_shared, 1, 1, faulty); });
}

__global__ void load_vector(unsigned* out, bool faulty) {
  const uint4 words = *reinterpret_cast<const uint4*>(out + (faulty ? 2 : 4));
  if (threadIdx.x == 0) out[0] = words.x + words.w;
}

TEST_F(KernelFault, MisalignedVectorLoad) {
  expect_report("misaligned", [](bool faulty) { run(load_vector, 1, 8, faulty); });
}

template <int Step>
__global__ void fill_global(unsigned* out, bool faulty) {
  out[static_cast<int>(threadIdx.x) + (faulty ? Step : 0)] = 1;
}

TEST_F(KernelFault, GlobalOverrun) {
  expect_report("overrun: byte 256 of 256 bytes of device memory, in thread .63,0,0.",
                [](bool faulty) { run(fill_global<1>, 1, 64, faulty); });
  expect_report("overrun: byte 20 of 20 bytes of device memory|use-after-poison",
                [](bool faulty) { run(fill_global<1>, 1, 5, faulty); });
  expect_report("overrun: byte -4 of 256 bytes of device memory|use-after-poison",
                [](bool faulty) { run(fill_global<-1>, 1, 64, faulty); });
}

__global__ void copy_word(const unsigned* from, unsigned* to, bool faulty) {
  *to = *from;
  if (faulty) *const_cast<unsigned*>(from) = 0;
}

TEST_F(KernelFault, WriteThroughAConstArgument) {
  expect_report("passed as const", [](bool faulty) {
    const OwnedStream stream;
    const DeviceWords from(1), to(1);
    EXPECT_OK(launch(copy_word, 1, 1, stream, from.data, to.data, faulty));
    EXPECT_EQ(to.read(stream), from.read(stream));
  });
}

TEST_F(KernelFault, HostPointerAsAnArgument) {
  expect_report("argument 1 of a kernel points to no device memory", [](bool faulty) {
    const OwnedStream stream;
    const DeviceWords words(2);
    const unsigned on_host = 0;
    EXPECT_OK(
        launch(copy_word, 1, 1, stream, faulty ? &on_host : words.data + 1, words.data, false));
    EXPECT_OK(cudaStreamSynchronize(stream));
  });
}

}  // namespace
}  // namespace faceveil::simt
