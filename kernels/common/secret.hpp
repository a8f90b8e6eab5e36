// Holding secrets, and making a value public.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

namespace faceveil::kernels {

// Zeroes memory in a way that the optimiser must keep.
inline void wipe(void* memory, std::size_t bytes) { explicit_bzero(memory, bytes); }

template <class T>
struct WipingAllocator {
  using value_type = T;

  WipingAllocator() = default;
  template <class U>
  explicit WipingAllocator(const WipingAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }
  void deallocate(T* memory, std::size_t count) {
    wipe(memory, count * sizeof(T));
    std::allocator<T>().deallocate(memory, count);
  }
  bool operator==(const WipingAllocator&) const = default;
};

template <class T>
using SecretVector = std::vector<T, WipingAllocator<T>>;

// A plain struct or array that is wiped when it goes.
template <class T>
struct Wiped : T {
  ~Wiped() { wipe(static_cast<T*>(this), sizeof(T)); }
};

template <std::size_t N>
using SecretBytes = Wiped<std::array<std::uint8_t, N>>;

// Both do nothing. The constant-time test links its own, with which Valgrind reports any branch or
// index that depends on classified bytes; so each declassify needs a reason beside it.
void classify(const void* memory, std::size_t bytes);
void declassify(const void* memory, std::size_t bytes);

}  // namespace faceveil::kernels
