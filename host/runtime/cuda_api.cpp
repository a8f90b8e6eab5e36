#include "host/runtime/cuda_api.hpp"

#include <cuda_runtime.h>
#include <fmt/format.h>

namespace faceveil::host::cuda {
namespace {

std::string_view likely_fix(cudaError_t status) {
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

// Keeps an error from surfacing again at the next launch. A sticky one comes back.
bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
  return status == cudaSuccess;
}

void check(cudaError_t status, std::string_view doing) {
  if (succeeded(status)) return;
  throw DeviceError(fmt::format("{}: {}{}", doing, cudaGetErrorString(status), likely_fix(status)));
}

}  // namespace

void Destroy::operator()(Stream stream) const { succeeded(cudaStreamDestroy(stream)); }
void Destroy::operator()(CUevent_st* event) const { succeeded(cudaEventDestroy(event)); }
void Destroy::operator()(std::uint8_t* memory) const { succeeded(cudaFree(memory)); }

bool is_built() { return true; }

int count_devices() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "asking for the driver's version");
  if (driver == 0) throw NoDriver();
  // A driver runs every runtime of its own major version.
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw DeviceError(fmt::format(
        "the NVIDIA driver is for CUDA {}.{}, and this build needs {}; update the driver, or build "
        "with an older toolkit",
        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000));
  }
  int count = 0;
  check(cudaGetDeviceCount(&count), "looking for GPUs");
  if (count == 0) check(cudaErrorNoDevice, "looking for GPUs");
  return count;
}

Properties properties(int device) {
  cudaDeviceProp all{};
  check(cudaGetDeviceProperties(&all, device), "reading the device's properties");
  return {all.name,           all.major,          all.minor, all.multiProcessorCount,
          all.totalGlobalMem, all.integrated != 0};
}

void select(int device) {
  KeptSelection::note(device);
  check(cudaSetDevice(device), "selecting the device");
  static_cast<void>(cudaGetLastError());
}

int selected() {
  int device = 0;
  check(cudaGetDevice(&device), "asking for the current device");
  return device;
}

std::size_t free_memory() {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free;
}

OwnedStream make_stream() {
  Stream stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return OwnedStream(stream);
}

Event make_event(bool timed) {
  // A wait that spins would take a core from the encoder.
  const unsigned flags = cudaEventBlockingSync | (timed ? 0 : cudaEventDisableTiming);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

Memory try_allocate(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (!succeeded(status) && status == cudaErrorMemoryAllocation) return nullptr;
  check(status, "allocating memory");
  return Memory(static_cast<std::uint8_t*>(memory));
}

Memory allocate(std::size_t bytes) {
  Memory memory = try_allocate(bytes);
  if (!memory) check(cudaErrorMemoryAllocation, "allocating memory");
  return memory;
}

void upload(void* device, const void* host, std::size_t bytes, Stream stream) {
  check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream), "uploading");
}

void download(void* host, const void* device, std::size_t bytes, Stream stream) {
  check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream), "downloading");
}

void fill(void* device, std::uint8_t value, std::size_t bytes, Stream stream) {
  check(cudaMemsetAsync(device, value, bytes, stream), "filling memory");
}

void record(const Event& event, Stream stream) {
  check(cudaEventRecord(event.get(), stream), "queuing a batch");
}

void wait_on(Stream stream, const Event& event) {
  check(cudaStreamWaitEvent(stream, event.get(), 0), "ordering two streams");
}

void check_launch(kernels::Status status) {
  check(static_cast<cudaError_t>(status), "launching a kernel");
}

void synchronize(Stream stream) { check(cudaStreamSynchronize(stream), "waiting for a stream"); }
void synchronize(const Event& event) {
  check(cudaEventSynchronize(event.get()), "running a batch");
}

double seconds_between(const Event& start, const Event& stop) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "timing");
  return milliseconds / 1e3;
}

bool pin(int device, void* memory, std::size_t bytes) noexcept {
  return succeeded(cudaSetDevice(device)) &&
         succeeded(cudaHostRegister(memory, bytes, cudaHostRegisterPortable));
}

void unpin(int device, void* memory) noexcept {
  succeeded(cudaSetDevice(device));
  succeeded(cudaHostUnregister(memory));
}

}  // namespace faceveil::host::cuda
