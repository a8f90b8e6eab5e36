// Owners for the CUDA runtime's handles. Each is made, used and destroyed while its device is the
// thread's current one.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>

namespace faceveil::host::cuda {

// Throws DeviceError, saying what failed, why, and the likely fix.
void check(cudaError_t status, std::string_view doing);

inline void check_launch(cudaError_t status) { check(status, "launching a kernel"); }

// For calls whose failure changes nothing. Keeps the error from surfacing at the next launch.
bool succeeded(cudaError_t status) noexcept;

struct Destroy {
  void operator()(cudaStream_t stream) const { succeeded(cudaStreamDestroy(stream)); }
  void operator()(cudaEvent_t event) const { succeeded(cudaEventDestroy(event)); }
  void operator()(std::uint8_t* memory) const { succeeded(cudaFree(memory)); }
};

using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Destroy>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Destroy>;
using DeviceMemory = std::unique_ptr<std::uint8_t, Destroy>;

Stream make_stream();
Event make_event(unsigned flags);
// Null if the device is out of memory.
DeviceMemory try_allocate(std::size_t bytes);
DeviceMemory allocate(std::size_t bytes);

// Arrays that share an allocation start at multiples of this.
inline constexpr std::size_t kAlignment = 256;

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

// Both return at once if the host memory is pinned.
void upload(void* device, const void* host, std::size_t bytes, cudaStream_t stream);
void download(void* host, const void* device, std::size_t bytes, cudaStream_t stream);

// The time, by the GPU's clock, of the work queued between start and stop.
class Stopwatch {
 public:
  void start(cudaStream_t stream);
  void stop(cudaStream_t stream);
  // The stream must have been waited for.
  double seconds() const;

 private:
  Event start_ = make_event(cudaEventDefault);
  Event stop_ = make_event(cudaEventDefault);
};

}  // namespace faceveil::host::cuda
