// Replaces the header of the same name when kernels are compiled for the stand-in.
#pragma once

#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/system/cpp/execution_policy.h>

#include <cstdint>
#include <type_traits>

#include "kernels/common/thrust_arena.hpp"
#include "simt/launch.hpp"

// `name` is static, like a real shared array, so that a lambda neither needs nor copies it.
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type.
#define FACEVEIL_SHARED(type, name, count)                                               \
  static_assert(sizeof(type[count]) <= ::faceveil::simt::kMaxSharedBytes);               \
  static auto& name##_storage = ::faceveil::simt::new_shared_array(sizeof(type[count])); \
  ::faceveil::simt::claim(name##_storage);                                               \
  static auto& name =                                                                    \
      *static_cast<std::add_pointer_t<type[count]>>(::faceveil::simt::address_of(name##_storage))
// NOLINTEND(bugprone-macro-parentheses)

namespace faceveil::kernels {
// Keeps these apart from the real wrappers, should a program hold both.
inline namespace stand_in {

inline std::uint32_t lone_high_word(std::uint32_t x, std::uint32_t y) { return __umulhi(x, y); }

inline std::int64_t wide_product(std::int32_t x, std::int32_t y) { return std::int64_t{x} * y; }

struct SharedWords {
  static unsigned address(unsigned index) { return index * sizeof(int); }
  int at(unsigned address) const { return words[address / sizeof(int)]; }

  const int* words;
};

template <class... Params, class... Args>
[[nodiscard]] cudaError_t launch(void (*kernel)(Params...), dim3 grid, dim3 block,
                                 cudaStream_t stream, Args... args) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own size is what a launch carries
  static_assert((sizeof(Params) + ... + 0) <= simt::kMaxArgumentBytes);
  // The kernel's own parameter types, not the caller's, say which memory it may write.
  [&](Params... params) {
    simt::queue_kernel([=] { kernel(params...); }, grid, block, stream,
                       {simt::describe(params)...});
  }(args...);
  return cudaGetLastError();
}

template <class Algorithm, class... Args>
[[nodiscard]] cudaError_t launch_thrust(Algorithm algorithm, ThrustArena scratch,
                                        cudaStream_t stream, Args... args) {
  // The C++ back end has no use for the scratch memory, but a GPU would write to it.
  simt::queue_algorithm([=]() mutable { algorithm(thrust::cpp::par, args...); }, stream,
                        {simt::describe(args)..., simt::describe(scratch.allocate(0))});
  return cudaGetLastError();
}

}  // namespace stand_in
}  // namespace faceveil::kernels
