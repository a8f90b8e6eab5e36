// How a test sets up the stand-in, and what it can ask afterwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace faceveil::simt {

// Each field has an environment variable: FACEVEIL_SIMT_ and its name in capitals.
struct Config {
  // Decides the order of threads, warps and blocks, and the junk in fresh memory.
  std::uint64_t seed = 1;
  int devices = 1;
  // Bytes on each device.
  std::size_t memory = std::size_t{1} << 30;
  // The devices say that this is the system's own memory, as a Jetson does.
  bool integrated = false;
  // 90 is compute capability 9.0. Below 75 there is no kernel image.
  int capability = 90;
  // 0 is no driver. One of an earlier major version than CUDART_VERSION is too old.
  int driver = 13000;
  // Every launch fails with cudaErrorNoKernelImageForDevice.
  bool no_kernel_image = false;
  // Which of the calls that Counters::calls counts is to fail, from 1; 0 is none.
  std::uint64_t fail_call = 0;
  // That failure drops all queued work, and all later work fails too, on every device.
  bool sticky = false;
  // Its error code. With 0, it is cudaErrorLaunchFailure if sticky, cudaErrorMemoryAllocation from
  // a call that allocates, and otherwise cudaErrorUnknown.
  int fail_with = 0;
  // Every copy to the host arrives with the lowest bit of each byte flipped.
  bool corrupt_downloads = false;
};

struct Counters {
  // Since the last reset.
  std::uint64_t calls = 0;  // Launches included; cudaGetLastError and the error texts left out.
  std::uint64_t failed_calls = 0;
  std::uint64_t mallocs = 0;
  std::uint64_t host_registrations = 0;
  std::uint64_t device_syncs = 0;  // cudaDeviceSynchronize and cudaFree.
  std::uint64_t stream_syncs = 0;
  std::uint64_t event_syncs = 0;
  std::uint64_t spinning_event_syncs = 0;  // Those without cudaEventBlockingSync.
  std::uint64_t pageable_copies = 0;
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
  std::uint64_t unwiped_frees = 0;      // Allocations that held a byte other than zero when freed.
  std::vector<std::uint64_t> launches;  // By device: kernels and Thrust algorithms.
  std::size_t streams_used = 0;         // Streams that were given a copy, a fill or a launch.
  std::size_t peak_busy_streams = 0;    // The most that had such work queued at one time.

  // At present.
  std::size_t live_allocations = 0;
  std::size_t live_registrations = 0;
  std::size_t live_streams = 0;
  std::size_t live_events = 0;

  std::size_t live() const {
    return live_allocations + live_registrations + live_streams + live_events;
  }
};

// The defaults, changed by any FACEVEIL_SIMT_* variables. A program starts with these.
Config config_from_environment();

// Takes a new configuration, zeroes the counters, clears all errors and makes device 0 current in
// every thread. Memory, streams and events that are still alive stay so.
void reset(const Config& config = {});

Counters counters();

}  // namespace faceveil::simt
