// Gives a live input's pictures what is known of their packets, which a decoder reorders and a
// pacer may drop.
#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "faceveil/packet.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

class CaptureLog {
 public:
  void add(const AVPacket& packet, const Capture& capture) {
    constexpr std::size_t kMostWaiting = 256;  // of a stream that yields no picture
    waiting_.emplace_back(packet.pts, capture);
    if (waiting_.size() > kMostWaiting) pass(waiting_.begin());
  }

  // For the next frame. Nothing if the input is not live.
  std::optional<Capture> take(std::int64_t time, std::uint64_t dropped_so_far) {
    for (auto entry = waiting_.begin(); entry != waiting_.end();) {
      entry = time == AV_NOPTS_VALUE || entry->first <= time ? pass(entry) : entry + 1;
    }
    if (!passed_ && waiting_.empty()) return std::nullopt;
    if (!passed_) pass(waiting_.begin());
    Capture capture = passed_.value();
    capture.dropped_frames =
        static_cast<std::uint32_t>(dropped_so_far - std::exchange(dropped_, dropped_so_far));
    passed_ = Capture{capture.clock};
    return capture;
  }

 private:
  using Entries = std::deque<std::pair<std::int64_t, Capture>>;

  Entries::iterator pass(const Entries::iterator& entry) {
    // A picture may come before those that are shown earlier. A longer way back is the clock's own.
    constexpr std::chrono::seconds kMostReordering{1};
    const Capture before = passed_.value_or(Capture()), own = entry->second;
    const bool is_early = own.clock < before.clock && before.clock - own.clock < kMostReordering;
    passed_ = Capture{is_early ? before.clock : own.clock,
                      before.away_milliseconds + own.away_milliseconds};
    return waiting_.erase(entry);
  }

  Entries waiting_;
  std::optional<Capture> passed_;
  std::uint64_t dropped_ = 0;
};

}  // namespace faceveil
