#include "pipeline/live/outlet.hpp"

#include <utility>

#include "pipeline/run/warn.hpp"

namespace faceveil::av {
namespace {

constexpr std::chrono::seconds kMostLag{2}, kPatience{5}, kFarewell{1};
// The recording leaves an outage out, so a stream that went on would fall behind the clock.
constexpr std::chrono::seconds kLongestPause{4};
constexpr std::size_t kMostWaitingBytes = std::size_t{32} << 20;

}  // namespace

Outlet::Outlet(std::string name, Open open, const Observer& observer)
    : name_(std::move(name)),
      open_(std::move(open)),
      observer_(observer),
      thread_([this] { run(); }) {}

Outlet::~Outlet() {
  closed_by_ = Clock::now() + kFarewell;
  const std::lock_guard lock(mutex_);
  ended_ = true;
  changed_.notify_one();
}

void Outlet::add(const std::shared_ptr<const LiveTracks>& tracks, const AVPacket& packet) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  if (!waiting_.empty() &&
      (now - waiting_.front().added > kMostLag || bytes_ > kMostWaitingBytes)) {
    waiting_.clear();
    bytes_ = 0;
    skipping_ = true;
  }
  skipping_ = skipping_ && !is_key_picture(packet);
  if (skipping_) return;
  waiting_.push_back({tracks, Packet(allocated(av_packet_clone(&packet))), now});
  bytes_ += packet.size;
  changed_.notify_one();
}

std::optional<Outlet::Item> Outlet::next() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kLongestPause, [&] { return ended_ || !waiting_.empty(); });
  if (waiting_.empty()) return std::nullopt;
  Item item = std::move(waiting_.front());
  waiting_.pop_front();
  bytes_ -= item.packet->size;
  return item;
}

void Outlet::run() {
  while (Clock::now() < closed_by_.load()) {
    if (const std::optional<Item> item = next()) {
      send(*item);
      continue;
    }
    close();
    if (const std::lock_guard lock(mutex_); ended_ && waiting_.empty()) return;
  }
  close();
}

void Outlet::send(const Item& item) {
  if (item.tracks != tracks_) close();
  if (!muxer_ && !is_key_picture(*item.packet)) return;
  attempt([&] {
    if (!muxer_) {
      tracks_ = item.tracks;
      muxer_ = open_(*tracks_, stop_);
    } else if (is_key_picture(*item.packet) && !std::exchange(failure_, {}).empty()) {
      warn(observer_, name_ + " takes the live picture again");
    }
    muxer_->write(*item.packet);
  });
}

void Outlet::close() {
  if (!muxer_) return;
  attempt([&] {
    muxer_->finish();
    muxer_.reset();
  });
}

void Outlet::attempt(const std::function<void()>& work) {
  deadline_ = Clock::now() + kPatience;
  try {
    work();
  } catch (const std::exception& error) {
    is_open_ = false;
    muxer_.reset();
    if (std::exchange(failure_, error.what()) != error.what())
      warn(observer_, failure_ + "; the recording does not wait for it");
  }
  is_open_ = muxer_ != nullptr;
}

}  // namespace faceveil::av
