// Work in flight on the GPUs, oldest first, with its pinned buffers.
#pragma once

#include <deque>
#include <functional>

#include "host/runtime/device.hpp"

namespace faceveil::host {

// What is left in it at its end is waited for and dropped.
class InFlightQueue {
 public:
  // Holds a piece of work for every stream, which bounds the pinned memory.
  explicit InFlightQueue(std::size_t devices) : depth_(Device::kStreams * devices) {}

  struct Staging {
    Buffer in, out;
    std::function<void(const Buffer& out)> on_complete;
  };
  // `submit` queues work on those buffers, and returns its Completion.
  template <class Submit>
  void add(Staging staging, Submit submit) {
    Completion completion = submit(staging);
    entries_.push_back({std::move(staging), std::move(completion)});
    if (entries_.size() >= depth_) complete_oldest();
  }

  void complete_all() {
    while (!entries_.empty()) complete_oldest();
  }

 private:
  struct Entry {
    Staging staging;
    Completion completion;  // last, so that it ends before its memory goes
  };

  void complete_oldest() {
    auto& [staging, completion] = entries_.front();
    completion.wait();
    staging.on_complete(staging.out);
    entries_.pop_front();
  }

  std::size_t depth_;
  std::deque<Entry> entries_;
};

}  // namespace faceveil::host
