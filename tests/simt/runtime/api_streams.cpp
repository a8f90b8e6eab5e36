// Streams, events and waits.
#include <cuda_runtime.h>

#include "tests/simt/runtime/fault.hpp"
#include "tests/simt/runtime/runtime.hpp"

using namespace faceveil::simt;

inline namespace cuda_stand_in {

cudaError_t cudaDeviceSynchronize() {
  return Runtime::call(Call::kWait, [&](Runtime& runtime) {
    ++runtime.counters.device_syncs;
    for (Stream& stream : runtime.streams) {
      if (stream.device() == runtime.thread().device) stream.run_until(stream.queued());
    }
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return Runtime::call(Call::kAllocate, [&](Runtime& runtime) {
    if (!stream || flags > cudaStreamNonBlocking) return cudaErrorInvalidValue;
    *stream = &runtime.streams.emplace_back(runtime.thread().device);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return Runtime::call(Call::kRelease, [&](Runtime&) {
    if (!stream) return cudaErrorInvalidResourceHandle;
    // CUDA allows this, but the work would then outlive whatever owns its buffers.
    if (Runtime::checked(stream).busy()) {
      fault("missing synchronisation: cudaStreamDestroy on a stream with work still queued");
    }
    stream->alive = false;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return Runtime::call(Call::kWait, [&](Runtime& runtime) {
    ++runtime.counters.stream_syncs;
    // The default stream is always empty, and does not wait for non-blocking ones.
    if (stream) Runtime::checked(stream).run_until(stream->queued());
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return Runtime::call(Call::kQueue, [&](Runtime&) {
    if (flags != 0) return cudaErrorInvalidValue;
    Stream& waiter = Runtime::checked(stream);
    if (const auto& marker = Runtime::checked(event).marker) waiter.wait_for(*marker);
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return Runtime::call(Call::kAllocate, [&](Runtime& runtime) {
    if (!event || flags > (cudaEventBlockingSync | cudaEventDisableTiming)) {
      return cudaErrorInvalidValue;
    }
    *event =
        &runtime.events.emplace_back(CUevent_st{{.device = runtime.thread().device,
                                                 .timed = (flags & cudaEventDisableTiming) == 0,
                                                 .spins = (flags & cudaEventBlockingSync) == 0}});
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return Runtime::call(Call::kRelease, [&](Runtime&) {
    if (!event) return cudaErrorInvalidResourceHandle;
    Runtime::checked(event).alive = false;
    event->marker.reset();
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Runtime::call(Call::kQueue, [&](Runtime&) {
    if (Runtime::checked(event).device != Runtime::checked(stream).device()) {
      return cudaErrorInvalidResourceHandle;
    }
    event->marker = stream->record();
    return cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return Runtime::call(Call::kWait, [&](Runtime& runtime) {
    ++runtime.counters.event_syncs;
    runtime.counters.spinning_event_syncs += Runtime::checked(event).spins ? 1 : 0;
    if (const auto& marker = Runtime::checked(event).marker) {
      marker->stream->run_until(marker->position);
    }
    return cudaSuccess;
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return Runtime::call(Call::kQueue, [&](Runtime&) {
    if (!milliseconds) return cudaErrorInvalidValue;
    for (const Event* event : {&Runtime::checked(start), &Runtime::checked(end)}) {
      if (!event->timed || !event->marker || event->device != start->device) {
        return cudaErrorInvalidResourceHandle;
      }
    }
    for (const Marker* marker : {start->marker.get(), end->marker.get()}) {
      if (marker->stream->finished() < marker->position) return cudaErrorNotReady;
    }
    const auto elapsed = end->marker->time - start->marker->time;
    *milliseconds = std::chrono::duration<float, std::milli>(elapsed).count();
    return cudaSuccess;
  });
}

}  // namespace cuda_stand_in
