// Makes the timestamps of one stream strictly increasing, as MP4 demands, and otherwise keeps them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

inline constexpr std::int64_t kLongestGapSeconds = 1800;  // MP4 has 31 bits for it

// Whether a clock with `second` ticks a second cannot have run from one time to the other.
inline bool is_jump(std::int64_t from, std::int64_t to, std::int64_t second) {
  return to < from - second / 2 || to > from + kLongestGapSeconds * second;
}

class Retimer {
 public:
  explicit Retimer(AVRational time_base)
      : second_(av_rescale_q(1, {1, 1}, time_base)),
        millisecond_(std::max<std::int64_t>(1, second_ / 1000)) {}

  // `time` may be AV_NOPTS_VALUE. `duration` is how long the frame is expected to last.
  std::int64_t next(std::int64_t time, std::int64_t duration) {
    if (time == AV_NOPTS_VALUE || time < -kFarthest || time > kFarthest) {
      time = expected_;
    } else if (time += offset_; started_ && is_jump(given_, time, second_)) {
      // A jump that Splicer has not closed, such as one between very long frames.
      offset_ += expected_ - time;
      time = expected_;
    }
    given_ = time;
    // A repeat goes half a frame later. Small steps after that let the stream's own times catch up.
    const bool repeats = started_ && time <= last_;
    if (repeats) time = last_ + (moved_ ? millisecond_ : std::max(millisecond_, duration / 2));
    moved_ = repeats;
    started_ = true;
    last_ = time;
    expected_ = time + std::clamp<std::int64_t>(duration, 1, kLongestGapSeconds * second_);
    return time;
  }

 private:
  static constexpr std::int64_t kFarthest = std::int64_t{1} << 56;

  std::int64_t second_, millisecond_;
  std::int64_t offset_ = 0, given_ = 0, last_ = 0, expected_ = 0;
  bool started_ = false, moved_ = false;
};

}  // namespace faceveil::av
