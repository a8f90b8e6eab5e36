#pragma once

#include <cstddef>
#include <new>

namespace faceveil::kernels {

// Lends Thrust its temporary storage from device memory that the stream already owns, because
// Thrust's own allocator calls cudaMalloc and cudaFree, which wait for the whole device.
class ThrustArena {
 public:
  using value_type = char;

  ThrustArena(char* memory, std::size_t bytes) : next_(memory), left_(bytes) {}

  char* allocate(std::size_t bytes) {
    bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
    if (bytes > left_) throw std::bad_alloc();
    left_ -= bytes;
    next_ += bytes;
    return next_ - bytes;
  }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}

 private:
  static constexpr std::size_t kAlignment = 256;
  char* next_;
  std::size_t left_;
};

}  // namespace faceveil::kernels
