#include "simt/driver.hpp"

#include "tests/simt/runtime/fault.hpp"
#include "tests/simt/runtime/runtime.hpp"

namespace faceveil::simt::driver {
namespace {

Stream& or_null_stream(cudaStream_t stream) {
  static auto& null_stream = *new Stream(0);
  return stream != nullptr ? Runtime::checked(stream) : null_stream;
}

// The driver's errors are not the runtime's.
bool succeeded(cudaError_t error) {
  if (error != cudaSuccess) std::ignore = cudaGetLastError();
  return error == cudaSuccess;
}

}  // namespace

bool call() {
  return succeeded(Runtime::call(Call::kQueue, [](Runtime&) { return cudaSuccess; }));
}

int current_device() { return Runtime::instance().thread().device; }

std::uint8_t* allocate(std::size_t bytes) {
  std::uint8_t* memory = nullptr;
  return succeeded(cudaMalloc(&memory, bytes)) ? memory : nullptr;
}

void release(std::uint8_t* memory) { succeeded(cudaFree(memory)); }

void queue(CUstream_st* stream, const char* operation, const void* memory, std::size_t bytes,
           Use use, std::function<void()> work) {
  Runtime& runtime = Runtime::instance();
  const std::lock_guard lock(runtime.mutex);
  if (runtime.sticky_error != cudaSuccess) return;
  Region* region = find(runtime.allocations, memory);
  if (!region || !region->holds(memory, bytes)) fault(std::string(operation) + " is out of bounds");
  runtime.queue(or_null_stream(stream), operation,
                {{region, static_cast<const std::uint8_t*>(memory), bytes, use == Use::Write}},
                std::move(work));
}

bool drain(CUstream_st* stream) {
  Runtime& runtime = Runtime::instance();
  const std::lock_guard lock(runtime.mutex);
  or_null_stream(stream).run_until(or_null_stream(stream).queued());
  return runtime.sticky_error == cudaSuccess;
}

}  // namespace faceveil::simt::driver
