// Versions, and the choice of device.
#include <cuda_runtime.h>

#include <cstdio>

#include "tests/simt/runtime/runtime.hpp"

using faceveil::simt::Call;
using faceveil::simt::Runtime;

inline namespace cuda_stand_in {
namespace {

cudaError_t give(int* out, int value) {
  if (!out) return cudaErrorInvalidValue;
  *out = value;
  return cudaSuccess;
}

bool exists(const Runtime& runtime, int device) {
  return device >= 0 && device < runtime.config.devices;
}

}  // namespace

cudaError_t cudaDriverGetVersion(int* version) {
  return Runtime::call(Call::kVersion,
                       [&](Runtime& runtime) { return give(version, runtime.config.driver); });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return Runtime::call(Call::kVersion, [&](Runtime&) { return give(version, CUDART_VERSION); });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return Runtime::call(Call::kQuery,
                       [&](Runtime& runtime) { return give(count, runtime.config.devices); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return Runtime::call(Call::kQuery, [&](Runtime& runtime) {
    if (!properties) return cudaErrorInvalidValue;
    if (!exists(runtime, device)) return cudaErrorInvalidDevice;
    *properties = {.totalGlobalMem = runtime.config.memory,
                   .major = runtime.config.capability / 10,
                   .minor = runtime.config.capability % 10,
                   .multiProcessorCount = 2,
                   .integrated = runtime.config.integrated ? 1 : 0};
    std::snprintf(properties->name, sizeof properties->name, "CPU stand-in %d (not a GPU)", device);
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return Runtime::call(Call::kQuery, [&](Runtime& runtime) {
    if (!exists(runtime, device)) return cudaErrorInvalidDevice;
    runtime.thread().device = device;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return Runtime::call(Call::kQuery,
                       [&](Runtime& runtime) { return give(device, runtime.thread().device); });
}

}  // namespace cuda_stand_in
