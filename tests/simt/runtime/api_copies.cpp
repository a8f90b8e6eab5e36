// Copies and fills.
#include <cuda_runtime.h>

#include <cstring>
#include <optional>
#include <vector>

#include "tests/simt/runtime/fault.hpp"
#include "tests/simt/runtime/runtime.hpp"

using namespace faceveil::simt;

inline namespace cuda_stand_in {
namespace {

// Empty unless all the bytes lie in one allocation.
std::optional<Access> on_device(Runtime& runtime, const void* address, std::size_t bytes,
                                bool writes) {
  Region* region = find(runtime.allocations, address);
  if (!region || !region->holds(address, bytes)) return std::nullopt;
  return Access{region, static_cast<const std::uint8_t*>(address), bytes, writes};
}

// Has no region if the bytes are pageable. Empty if they are device memory, or run off the end of
// a registered range.
std::optional<Access> on_host(Runtime& runtime, const void* address, std::size_t bytes,
                              bool writes) {
  if (!address || find(runtime.allocations, address)) return std::nullopt;
  Region* region = find(runtime.registrations, address);
  if (region && !region->holds(address, bytes)) return std::nullopt;
  return Access{region, static_cast<const std::uint8_t*>(address), bytes, writes};
}

cudaError_t upload(Runtime& runtime, Stream& stream, void* to, const void* from,
                   std::size_t bytes) {
  const auto target = on_device(runtime, to, bytes, true);
  const auto source = on_host(runtime, from, bytes, false);
  if (!target || !source) return cudaErrorInvalidValue;
  runtime.counters.bytes_uploaded += bytes;
  if (source->region) {
    runtime.queue(stream, "an upload", {*target, *source}, [=] { std::memcpy(to, from, bytes); });
    return cudaSuccess;
  }
  // The driver stages pageable memory before it returns.
  ++runtime.counters.pageable_copies;
  runtime.queue(stream, "an upload", {*target},
                [to, staged = std::vector(source->begin, source->begin + bytes)] {
                  std::memcpy(to, staged.data(), staged.size());
                });
  return cudaSuccess;
}

cudaError_t download(Runtime& runtime, Stream& stream, void* to, const void* from,
                     std::size_t bytes) {
  const auto target = on_host(runtime, to, bytes, true);
  const auto source = on_device(runtime, from, bytes, false);
  if (!target || !source) return cudaErrorInvalidValue;
  runtime.counters.bytes_downloaded += bytes;

  // Otherwise a reader who does not wait might find the right bytes, left by an earlier round.
  auto* const out = static_cast<std::uint8_t*>(to);
  if (!target->region || !target->region->awaits_read(*target)) {
    runtime.random.fill_with_junk(out, bytes);
  }

  std::vector<Access> accesses = {*source};
  if (target->region) {
    accesses.push_back(*target);
  } else {
    // CUDA says only that this copy might be synchronous, so it too needs a wait.
    ++runtime.counters.pageable_copies;
    stream.last_pageable_download = stream.queued() + 1;
  }
  runtime.queue(stream, "a download", accesses, [=, corrupt = runtime.config.corrupt_downloads] {
    std::memcpy(out, from, bytes);
    for (std::size_t i = 0; corrupt && i < bytes; ++i) out[i] ^= 1;
  });
  return cudaSuccess;
}

cudaError_t copy_on_device(Runtime& runtime, Stream& stream, void* to, const void* from,
                           std::size_t bytes) {
  const auto target = on_device(runtime, to, bytes, true);
  const auto source = on_device(runtime, from, bytes, false);
  if (!target || !source) return cudaErrorInvalidValue;
  if (target->begin < source->begin + bytes && source->begin < target->begin + bytes) {
    fault("the source and the target of a copy overlap");
  }
  runtime.queue(stream, "a copy", {*target, *source}, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return Runtime::call(Call::kQueue, [&](Runtime& runtime) {
    Stream& queue = Runtime::checked(stream);
    if (bytes == 0) return cudaSuccess;
    switch (kind) {
      case cudaMemcpyHostToDevice:
        return upload(runtime, queue, to, from, bytes);
      case cudaMemcpyDeviceToHost:
        return download(runtime, queue, to, from, bytes);
      case cudaMemcpyDeviceToDevice:
        return copy_on_device(runtime, queue, to, from, bytes);
    }
    return cudaErrorInvalidMemcpyDirection;
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return Runtime::call(Call::kQueue, [&](Runtime& runtime) {
    Stream& queue = Runtime::checked(stream);
    if (bytes == 0) return cudaSuccess;
    const auto target = on_device(runtime, to, bytes, true);
    if (!target || target->region->device != queue.device()) return cudaErrorInvalidValue;
    runtime.queue(queue, "a fill", {*target}, [=] { std::memset(to, value, bytes); });
    return cudaSuccess;
  });
}

}  // namespace cuda_stand_in
