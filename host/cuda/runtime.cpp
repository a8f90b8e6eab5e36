#include "host/cuda/runtime.hpp"

#include <fmt/format.h>

#include "host/engine/gpu.hpp"

namespace faceveil::host::cuda {
namespace {

std::string_view advice(cudaError_t status) {
  switch (status) {
    case cudaErrorNoDevice:
      return "; see that nvidia-smi lists a card, and that CUDA_VISIBLE_DEVICES does not hide it";
    case cudaErrorMemoryAllocation:
      return "; other programs may be holding the GPU's memory, as nvidia-smi will show";
    case cudaErrorNoKernelImageForDevice:
      return "; build again with CMAKE_CUDA_ARCHITECTURES=native";
    case cudaErrorUnsupportedPtxVersion:
      return "; update the NVIDIA driver, or build again with CMAKE_CUDA_ARCHITECTURES=native";
    default:
      return "";
  }
}

}  // namespace

bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
  return status == cudaSuccess;
}

void check(cudaError_t status, std::string_view doing) {
  if (succeeded(status)) return;
  throw DeviceError(fmt::format("{}: {}{}", doing, cudaGetErrorString(status), advice(status)));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

DeviceMemory try_allocate(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (!succeeded(status) && status == cudaErrorMemoryAllocation) return nullptr;
  check(status, "allocating memory");
  return DeviceMemory(static_cast<std::uint8_t*>(memory));
}

DeviceMemory allocate(std::size_t bytes) {
  DeviceMemory memory = try_allocate(bytes);
  if (!memory) check(cudaErrorMemoryAllocation, "allocating memory");
  return memory;
}

void upload(void* device, const void* host, std::size_t bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream), "uploading");
}

void download(void* host, const void* device, std::size_t bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream), "downloading");
}

void Stopwatch::start(cudaStream_t stream) {
  check(cudaEventRecord(start_.get(), stream), "timing");
}

void Stopwatch::stop(cudaStream_t stream) { check(cudaEventRecord(stop_.get(), stream), "timing"); }

double Stopwatch::seconds() const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "timing");
  return milliseconds / 1e3;
}

}  // namespace faceveil::host::cuda
