#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>

namespace faceveil::simt {

class Stream;

// A vector clock: for each stream, how many of its operations are sure to have happened.
using Clock = std::map<const Stream*, std::uint64_t>;

// The place in a stream where an event was recorded.
struct Marker {
  Stream* stream;
  std::uint64_t position;
  Clock clock;
  std::chrono::steady_clock::time_point time;
};

// A queue that runs nothing until it is waited for, and then only what the wait demands. So what
// has run is exactly what the host has a right to know has run.
class Stream {
 public:
  explicit Stream(int device) : device_(device) {}

  int device() const { return device_; }
  // How many operations have been queued, and how many of them have run.
  std::uint64_t queued() const { return finished_ + queue_.size(); }
  std::uint64_t finished() const { return finished_; }
  // Whether copies, fills or launches are queued, as opposed to mere events.
  bool busy() const { return last_work_ > finished_; }
  // Whether what is queued here next is sure to run after operation `position` of `other`.
  bool follows(const Stream& other, std::uint64_t position) const;

  void queue_work(std::function<void()> work);
  std::shared_ptr<Marker> record();
  void wait_for(const Marker& marker);

  void run_until(std::uint64_t position);
  void drop_queue();

  bool alive = true;
  bool used = false;
  std::uint64_t last_pageable_download = 0;

 private:
  int device_;
  std::list<std::function<void()>> queue_;
  std::uint64_t finished_ = 0;
  std::uint64_t last_work_ = 0;
  Clock clock_;
};

struct Event {
  int device;
  bool timed;
  bool spins;
  bool alive = true;
  // Null until the event is first recorded.
  std::shared_ptr<Marker> marker;
};

}  // namespace faceveil::simt

struct CUstream_st : faceveil::simt::Stream {
  using Stream::Stream;
};
struct CUevent_st : faceveil::simt::Event {};
