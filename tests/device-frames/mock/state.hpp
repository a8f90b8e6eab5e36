// What the parts of the mock share.
#pragma once

#include <mutex>

#include "pipeline/io/ffmpeg.hpp"
#include "simt/driver.hpp"
#include "tests/device-frames/mock/control.hpp"

namespace faceveil::mock {

namespace driver = simt::driver;

struct State {
  std::mutex mutex;
  Config config;
  Counters counters;
};
State& state();

// Calls change(config, counters) under the lock.
template <class Change>
auto with_state(Change change) {
  const std::lock_guard lock(state().mutex);
  return change(state().config, state().counters);
}

// Aborts unless the thread has pushed the runtime's context, or has selected its device.
void require_context(const char* call);

// Between planes and NV12 or P010, whose colour follows `rows` rows of luma.
struct Paired {
  std::uint8_t* memory;
  std::size_t pitch;
  int rows;

  void write(const AVFrame& from) const;
  void read(AVFrame& to) const;
};

}  // namespace faceveil::mock
