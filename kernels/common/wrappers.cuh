// What nvcc spells in its own way: a launch, shared memory, Thrust on a stream, and two lines
// of PTX. The tests replace this header, and only this one, to run the kernels on the CPU.
#pragma once

#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/system_error.h>

#include <cstdint>
#include <new>

#include "kernels/common/thrust_arena.hpp"

// Declares `name`, an array of `count` values shared by a block, aligned to 16 bytes.
#define FACEVEIL_SHARED(type, name, count) alignas(16) __shared__ type name[count]

namespace faceveil::kernels {

// __umulhi, as an instruction of its own. Given that, ptxas folds the next addition into it, at the
// price of two moves, and multiplies again for each further use.
__device__ __forceinline__ std::uint32_t lone_high_word(std::uint32_t x, std::uint32_t y) {
  std::uint32_t high;
  asm("{ .reg .b64 wide; .reg .b32 low; mul.wide.u32 wide, %1, %2; mov.b64 {low, %0}, wide; }"
      : "=r"(high)
      : "r"(x), "r"(y));
  return high;
}

// x * y in one instruction. Left to itself, nvcc widens a factor outside a loop and then multiplies
// all 64 bits inside it.
__device__ __forceinline__ std::int64_t wide_product(std::int32_t x, std::int32_t y) {
  std::int64_t product;
  asm("mul.wide.s32 %0, %1, %2;" : "=l"(product) : "r"(x), "r"(y));
  return product;
}

// A shared array, by the 32-bit byte addresses that a load takes. Arithmetic on them saves adding
// the array's own address to each.
struct SharedWords {
  __device__ unsigned address(unsigned index) const {
    return static_cast<unsigned>(__cvta_generic_to_shared(words + index));
  }
  __device__ int at(unsigned address) const {
    return *static_cast<const int*>(__cvta_shared_to_generic(address));
  }

  const int* words;
};

// Queues `kernel` on `stream`.
template <class... Params, class... Args>
[[nodiscard]] cudaError_t launch(void (*kernel)(Params...), dim3 grid, dim3 block,
                                 cudaStream_t stream, Args... args) {
  kernel<<<grid, block, 0, stream>>>(args...);
  return cudaGetLastError();
}

// Queues `algorithm(policy, args...)`, whose Thrust calls take `policy`, on `stream`. They must be
// ones that return nothing from the device, or Thrust would wait for the stream. Device pointers
// go in `args`, not in captures, so that the tests can see which memory the work touches.
template <class Algorithm, class... Args>
[[nodiscard]] cudaError_t launch_thrust(Algorithm algorithm, ThrustArena scratch,
                                        cudaStream_t stream, Args... args) {
  try {
    algorithm(thrust::cuda::par_nosync(scratch).on(stream), args...);
    return cudaSuccess;
  } catch (const thrust::system_error& error) {
    return static_cast<cudaError_t>(error.code().value());
  } catch (const std::bad_alloc&) {
    return cudaErrorMemoryAllocation;
  }
}

}  // namespace faceveil::kernels
