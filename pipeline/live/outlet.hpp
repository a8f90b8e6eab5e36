// Feeds one live output from a thread of its own, so that the recording never waits for it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "faceveil/video.hpp"
#include "pipeline/io/input.hpp"
#include "pipeline/live/live_muxer.hpp"

namespace faceveil::av {

// What falls behind is skipped up to a key frame. After a failure it opens the output anew.
class Outlet {
 public:
  // The muxer must give up whatever it waits for once the Stop says so.
  using Open = std::function<std::unique_ptr<LiveMuxer>(const LiveTracks&, const Stop&)>;

  Outlet(std::string name, Open open, const Observer& observer);
  // Gives what is left a second to go out.
  ~Outlet();

  // Never waits. Another `tracks` comes only with a key frame.
  void add(const std::shared_ptr<const LiveTracks>& tracks, const AVPacket& packet);
  bool is_open() const { return is_open_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Item {
    std::shared_ptr<const LiveTracks> tracks;
    Packet packet;
    Clock::time_point added;
  };

  void run();
  // Nothing if the input has paused or ended.
  std::optional<Item> next();
  void send(const Item& item);
  void attempt(const std::function<void()>& work);
  void close();

  const std::string name_;
  const Open open_;
  const Observer& observer_;
  std::atomic<bool> is_open_ = false;
  std::atomic<Clock::time_point> closed_by_ = Clock::time_point::max(), deadline_;
  const Stop stop_ = [this] {
    return Clock::now() > std::min(deadline_.load(), closed_by_.load());
  };

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> waiting_;
  std::size_t bytes_ = 0;
  bool skipping_ = false, ended_ = false;

  // The thread's own.
  std::shared_ptr<const LiveTracks> tracks_;
  std::unique_ptr<LiveMuxer> muxer_;
  std::string failure_;  // that was last told of

  std::jthread thread_;  // last, so that it ends before the rest goes
};

}  // namespace faceveil::av
