// The part of CUDA's runtime that our programs and Thrust call, on one interpreted device. Every
// call has finished when it returns.
#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "tests/ptx/fatbin.hpp"
#include "tests/ptx/fault.hpp"
#include "tests/ptx/launch.hpp"

struct CUstream_st {};
struct CUevent_st {
  std::chrono::steady_clock::time_point recorded;
};

namespace faceveil::ptx {
namespace {

constexpr std::size_t kDeviceBytes = std::size_t{4} << 30;
constexpr int kMultiprocessors = 132;

// $FACEVEIL_PTX_PLANT is OLD/NEW, and changes the code as sed would.
void plant_fault(std::string& text) {
  const char* plant = std::getenv("FACEVEIL_PTX_PLANT");
  if (plant == nullptr) return;
  const std::string_view both = plant, from = both.substr(0, both.find('/'));
  const std::string_view to = both.substr(from.size() + 1);
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

// One object's code, which is unpacked when it is first needed.
struct Object {
  void* wrapper;
  std::optional<Module> module;
  int architecture = 0;
};

struct Device {
  Object& load(Object& object) {
    if (object.module) return object;
    std::optional<EmbeddedPtx> ptx = embedded_ptx(object.wrapper);
    if (!ptx) throw Fault("this build has no PTX; name an architecture without '-real'");
    plant_fault(ptx->text);
    object.module.emplace(ptx->text, memory);
    object.architecture = ptx->architecture;
    return object;
  }

  // The device is just what the code was compiled for.
  int architecture() { return load(objects.front()).architecture; }

  std::mutex mutex;
  Memory memory;
  std::list<Object> objects;
  std::map<const void*, std::pair<Object*, std::string>> functions;
};

cudaError_t on_device(const std::function<void(Device&)>& work) {
  static auto* const kDevice = new Device;  // in use before main, and after it
  const std::lock_guard lock(kDevice->mutex);
  try {
    work(*kDevice);
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "PTX interpreter: %s\n", fault.what());
    std::abort();
  }
  return cudaSuccess;
}

template <class Value>
cudaError_t answer(Value* place, std::type_identity_t<Value> value) {
  *place = value;
  return cudaSuccess;
}

thread_local cudaError_t last_error = cudaSuccess;
thread_local cudaLaunchConfig_t pending_launch;

cudaError_t run_kernel(const void* function, const cudaLaunchConfig_t& config, void** arguments) {
  cudaError_t status = cudaSuccess;
  on_device([&](Device& device) {
    const dim3 grid = config.gridDim, block = config.blockDim;
    if (config.stream == nullptr) throw Fault("a launch on the default stream");
    if (config.dynamicSmemBytes != 0 || block.z != 1) {
      throw Fault("dynamic shared memory, or a block of three dimensions");
    }
    const auto& [object, name] = device.functions.at(function);
    const Kernel& kernel = device.load(*object).module->kernel(name);
    if (grid.x == 0 || grid.x > INT32_MAX || grid.y == 0 || grid.y > UINT16_MAX ||
        block.x * block.y == 0 || block.x * block.y > kernel.most_threads) {
      status = last_error = cudaErrorInvalidConfiguration;
    } else {
      launch(kernel, {grid.x, grid.y, grid.z}, {block.x, block.y}, arguments, device.memory);
    }
  });
  return status;
}

int attribute_of(Device& device, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount:
      return kMultiprocessors;
    case cudaDevAttrMaxGridDimX:
      return INT32_MAX;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return 48 << 10;
    case cudaDevAttrComputeCapabilityMajor:
      return device.architecture() / 10;
    case cudaDevAttrComputeCapabilityMinor:
      return device.architecture() % 10;
    default:
      throw Fault("the unknown attribute " + std::to_string(attribute));
  }
}

}  // namespace
}  // namespace faceveil::ptx

using namespace faceveil::ptx;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

// What the code that nvcc generates calls.

void** __cudaRegisterFatBinary(void* wrapper) {
  Object* object = nullptr;
  on_device([&](Device& device) { object = &device.objects.emplace_back(Object{wrapper}); });
  return reinterpret_cast<void**>(object);
}

void __cudaRegisterFunction(void** object, const char* function, char* /*symbol*/,
                            const char* name) {
  on_device([&](Device& device) {
    device.functions[function] = {reinterpret_cast<Object*>(object), name};
  });
}

void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}
char __cudaInitModule() { return 1; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pending_launch = {grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  *grid = pending_launch.gridDim;
  *block = pending_launch.blockDim;
  *shared = pending_launch.dynamicSmemBytes;
  return answer(stream, pending_launch.stream);
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  return answer(kernel, function);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
  return run_kernel(function, {grid, block, shared, stream}, arguments);
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return run_kernel(function, *config, arguments);
}

// The device.

cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int* number) { return answer(number, 0); }
cudaError_t cudaSetDevice(int number) { return number == 0 ? cudaSuccess : cudaErrorInvalidDevice; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*number*/) {
  return on_device([&](Device& device) {
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "PTX interpreter (not a GPU)");
    properties->major = device.architecture() / 10;
    properties->minor = device.architecture() % 10;
    properties->multiProcessorCount = kMultiprocessors;
    properties->totalGlobalMem = kDeviceBytes;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*number*/) {
  return on_device([&](Device& device) { *value = attribute_of(device, attribute); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*function*/) {
  return on_device([&](Device& device) {
    attributes->sharedSizeBytes = 0;
    attributes->maxThreadsPerBlock = 1024;
    attributes->ptxVersion = attributes->binaryVersion = device.architecture();
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, const void* /*function*/, int /*threads*/, size_t /*shared*/, unsigned /*flags*/) {
  return answer(blocks, 4);
}

// Errors. The only one that is no Fault is a launch of the wrong size.

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidConfiguration ? "invalid configuration" : "another error";
}

const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

// Memory.

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = kDeviceBytes;
  return on_device([&](Device& device) { *free = kDeviceBytes - device.memory.used(); });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return on_device([&](Device& device) { *memory = device.memory.allocate(bytes); });
}

cudaError_t cudaFree(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  return on_device([&](Device& device) { device.memory.release(memory); });
}

cudaError_t cudaHostRegister(void* /*memory*/, size_t /*bytes*/, unsigned /*flags*/) {
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* /*memory*/) { return cudaSuccess; }

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  if (bytes == 0) return cudaSuccess;
  return on_device([&](const Device& device) {
    if (kind != cudaMemcpyDeviceToHost) device.memory.allocation_of(address_of(to), bytes);
    if (kind != cudaMemcpyHostToDevice) device.memory.allocation_of(address_of(from), bytes);
    std::memcpy(to, from, bytes);
  });
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t /*stream*/) {
  if (bytes == 0) return cudaSuccess;
  return on_device([&](const Device& device) {
    device.memory.allocation_of(address_of(memory), bytes);
    std::memset(memory, value, bytes);
  });
}

// Streams and events.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return answer(stream, new CUstream_st);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return answer(event, new CUevent_st);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/,
                                unsigned /*flags*/) {
  return cudaSuccess;
}
cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return cudaSuccess; }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  return answer(&event->recorded, std::chrono::steady_clock::now());
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return answer(milliseconds,
                std::chrono::duration<float, std::milli>(end->recorded - start->recorded).count());
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
