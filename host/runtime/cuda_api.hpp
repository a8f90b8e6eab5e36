// The calls that we make of the CUDA runtime, behind a header that needs no toolkit. A handle is
// made, used and destroyed while its device is the thread's current one.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "faceveil/error.hpp"
#include "kernels/common/stream.hpp"

struct CUevent_st;

namespace faceveil::host {

// What work on a GPU throws. The message gives the cause and, where there is one, the fix.
class DeviceError : public Error {
 public:
  using Error::Error;
};

// The machine was never meant to use a GPU, so that it uses none is no news.
class NoDriver : public DeviceError {
 public:
  NoDriver() : DeviceError("no NVIDIA driver is installed") {}
};

}  // namespace faceveil::host

namespace faceveil::host::cuda {

using kernels::Stream;

struct Destroy {
  void operator()(Stream stream) const;
  void operator()(CUevent_st* event) const;
  void operator()(std::uint8_t* memory) const;
};
using OwnedStream = std::unique_ptr<CUstream_st, Destroy>;
using Event = std::unique_ptr<CUevent_st, Destroy>;
using Memory = std::unique_ptr<std::uint8_t, Destroy>;

struct Properties {
  std::string name;
  int major, minor, multiprocessors;
  std::size_t memory;
  bool integrated;  // its memory is the system's own
};

bool is_built();
// At least 1.
int count_devices();
Properties properties(int device);
// Also clears an error that the calling program has left, which would be taken for a launch's.
void select(int device);
int selected();

// For work on a thread of the calling program: it gets back the device that it had selected.
class KeptSelection {
 public:
  KeptSelection() : outer_(std::exchange(innermost, this)) {}
  KeptSelection(const KeptSelection&) = delete;
  KeptSelection& operator=(const KeptSelection&) = delete;
  ~KeptSelection() {
    try {
      if (callers_ && *callers_ != latest_) select(*callers_);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): its next call will hear of it
    }
    innermost = outer_;
  }

  // For `select`. Work that selects nothing thus calls no driver.
  static void note(int device) {
    if (innermost == nullptr) return;
    if (!innermost->callers_) innermost->callers_ = selected();
    innermost->latest_ = device;
  }

 private:
  static inline thread_local KeptSelection* innermost = nullptr;
  KeptSelection* outer_;
  std::optional<int> callers_;
  int latest_ = 0;
};

std::size_t free_memory();

OwnedStream make_stream();
Event make_event(bool timed);
// Null if the device is out of memory.
Memory try_allocate(std::size_t bytes);
Memory allocate(std::size_t bytes);

// These queue their work. The copies return at once if the host memory is pinned.
void upload(void* device, const void* host, std::size_t bytes, Stream stream);
void download(void* host, const void* device, std::size_t bytes, Stream stream);
void fill(void* device, std::uint8_t value, std::size_t bytes, Stream stream);
void record(const Event& event, Stream stream);
void wait_on(Stream stream, const Event& event);
void check_launch(kernels::Status status);

void synchronize(Stream stream);
void synchronize(const Event& event);
double seconds_between(const Event& start, const Event& stop);

// For all devices. Memory that cannot be pinned still works, more slowly.
[[nodiscard]] bool pin(int device, void* memory, std::size_t bytes) noexcept;
void unpin(int device, void* memory) noexcept;

// For clean-up, which goes on if a step fails: a device that takes no more commands has ended all
// of its work.
template <class... Steps>
void regardless(Steps... steps) noexcept {
  const auto run = [](auto& step) {
    try {
      step();
      return true;
    } catch (const DeviceError&) {
      return false;
    }
  };
  (run(steps), ...);
}

}  // namespace faceveil::host::cuda
