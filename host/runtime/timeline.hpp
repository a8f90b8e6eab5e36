// The stream of one video on a card. All of its stages queue their work there, so nothing needs an
// event to be in order, memory can be reused at once, and one stage's wait serves the others too.
#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <memory>

#include "host/runtime/scheduler.hpp"

namespace faceveil::host {

// Threads may share it. Calls throw DeviceError.
class Timeline : public std::enable_shared_from_this<Timeline> {
 public:
  using Point = std::uint64_t;
  // Device memory for work on this timeline. It keeps the timeline alive.
  using Block = std::shared_ptr<std::uint8_t>;

  Timeline(Scheduler& scheduler, Device& device);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  Scheduler& scheduler() const { return scheduler_; }
  Device& device() const { return device_; }
  cuda::Stream stream() const { return slot_.stream.get(); }

  // As the scheduler's: false once the GPUs have been given up.
  template <class Work>
  bool attempt(Work&& work) {
    return scheduler_.attempt(0, work);
  }

  // For work that the CPU cannot take over, since its data is on the card: it is done even after
  // that, and tried twice.
  template <class Work>
  void insist(Work&& work) {
    if (!scheduler_.guard(work)) work();
  }

  // Calls work(lease), and queues the downloads of its outputs. Returns the point that follows.
  template <class Work>
  Point queue(std::size_t room, Work&& work) {
    StreamLease lease(device_, queue_mutex_, slot_, room, std::max(2 * slot_.bytes, kLeastRoom));
    work(lease);
    lease.download_outputs();
    lease.wipe_secrets();
    return ++queued_;
  }

  // Neither calls the driver if the point is known to have been reached.
  void wait(Point point);
  // For clean-up: returns once the card is done with that work, or has failed.
  void settle(Point point) noexcept;
  // The end of what has been queued so far.
  Point now() const { return queued_; }

  // Orders the timeline after, or before, another stream of its card.
  void follow(cuda::Stream other);
  void precede(cuda::Stream other);

  // Holds the source of an upload until that is done.
  void keep_until(Point point, Buffer pinned);

  // Blocks of one size are allocated in batches, and then reused until the size is given up.
  Block take(std::size_t bytes);

 private:
  static constexpr std::size_t kLeastRoom = 64 << 10;

  struct Pool {
    std::size_t bytes;
    std::vector<cuda::Memory> all;
    std::vector<std::uint8_t*> idle;
  };

  void reach(Point point);
  void release(const Pool& pool) noexcept;

  Scheduler& scheduler_;
  Device& device_;
  std::mutex queue_mutex_;
  Device::StreamSlot slot_;
  std::atomic<Point> queued_ = 0, reached_ = 0;

  std::mutex memory_mutex_;
  std::deque<std::pair<Point, Buffer>> uploads_;
  std::list<Pool> pools_;  // the most recently used first
};

// Pinned memory that a timeline is filling.
class Download {
 public:
  Download(std::shared_ptr<Timeline> timeline, std::size_t bytes)
      : timeline_(std::move(timeline)),
        buffer_(timeline_->scheduler().pool(Contents::Secret).take(bytes)) {}
  Download(Download&&) = default;
  Download& operator=(Download&&) = delete;
  ~Download() {
    if (timeline_) timeline_->settle(point_);
  }

  // Once. work(lease, to) fills the bytes at `to` on the card, and may take `room` beside them.
  template <class Work>
  void start(std::size_t room, Work&& work) {
    point_ = timeline_->queue(buffer_.size() + room, [&](StreamLease& lease) {
      work(lease, lease.output(buffer_.data(), buffer_.size(), Contents::Secret));
    });
  }

  const Buffer& wait() const {
    timeline_->wait(point_);
    return buffer_;
  }

 private:
  std::shared_ptr<Timeline> timeline_;
  Buffer buffer_;
  Timeline::Point point_ = 0;
};

}  // namespace faceveil::host
