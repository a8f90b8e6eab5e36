// What the replacement of kernels/common/wrappers.cuh asks of the stand-in.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <type_traits>
#include <vector>

namespace faceveil::simt {

inline constexpr std::size_t kMaxSharedBytes = 48 << 10;
inline constexpr std::size_t kMaxArgumentBytes = 4 << 10;

// An argument of a launch, as far as it concerns device memory.
struct Argument {
  const void* pointer = nullptr;
  bool written = false;
};

template <class T>
Argument describe(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>, "arguments reach the device as bytes");
  if constexpr (std::is_pointer_v<T>) {
    return {value, !std::is_const_v<std::remove_pointer_t<T>>};
  } else {
    return {};
  }
}

// Both leave a failure in the thread's last error, as a real launch does.
void queue_kernel(std::function<void()> thread, dim3 grid, dim3 block, cudaStream_t stream,
                  const std::vector<Argument>& arguments);
void queue_algorithm(std::function<void()> algorithm, cudaStream_t stream,
                     const std::vector<Argument>& arguments);

// The storage behind one declaration of shared memory. Blocks run in turn, so they all use it.
class SharedArray;
SharedArray& new_shared_array(std::size_t bytes);
void* address_of(SharedArray& array);
// Counts the array towards the running block's limit, and fills it with junk once per block.
void claim(SharedArray& array);

}  // namespace faceveil::simt
