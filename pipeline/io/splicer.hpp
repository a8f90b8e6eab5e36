// Closes the jumps in a source's clock, where recordings were joined or the clock was set. All
// streams move by the same amount, so that sound and picture stay in step.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/io/retimer.hpp"

namespace faceveil::av {

class Splicer {
 public:
  // Takes the packets of picture and sound in the order of the file.
  void shift(AVPacket& packet, AVRational time_base) {
    const std::int64_t stamp = packet.dts != AV_NOPTS_VALUE ? packet.dts : packet.pts;
    if (stamp == AV_NOPTS_VALUE) return;
    const std::int64_t time = microseconds(stamp, time_base);
    Stream& stream =
        streams_.try_emplace(packet.stream_index, offset_, time + offset_).first->second;
    const auto jumps = [&](std::int64_t offset) {
      return is_jump(stream.latest, time + offset, AV_TIME_BASE);
    };
    if (jumps(stream.offset)) {
      // The first stream to meet a jump decides for the others.
      if (jumps(offset_)) offset_ = std::min(end_, kFarthest) - time;
      stream.offset = offset_;
      met_jump_ = true;
    }
    stream.latest = time + stream.offset;
    const std::int64_t duration = microseconds(packet.duration, time_base);
    end_ = std::max(end_, stream.latest + duration);
    const std::int64_t shown = packet.pts != AV_NOPTS_VALUE ? packet.pts : stamp;
    shown_until_ =
        std::max(shown_until_, microseconds(shown, time_base) + stream.offset + duration);

    move(packet, time_base, stream.offset);
  }

  // For a stream that is too sparse to tell a jump from a pause.
  void follow(AVPacket& packet, AVRational time_base) const { move(packet, time_base, offset_); }

  // A new clock begins with this packet, which is then shown where the old one ended, or at 0.
  void restart(const AVPacket& packet, AVRational time_base) {
    const std::int64_t stamp = packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts;
    if (stamp != AV_NOPTS_VALUE) offset_ = end() - microseconds(stamp, time_base);
    streams_.clear();
  }

  // Of all packets so far, in microseconds.
  std::int64_t end() const { return std::clamp<std::int64_t>(shown_until_, 0, kFarthest); }
  bool met_jump() const { return met_jump_; }

 private:
  static constexpr std::int64_t kFarthest = std::int64_t{1} << 53;  // 285 years

  struct Stream {
    std::int64_t offset, latest;
  };

  static std::int64_t microseconds(std::int64_t ticks, AVRational time_base) {
    return std::clamp(av_rescale_q(ticks, time_base, kMicroseconds), -kFarthest, kFarthest);
  }

  static void move(AVPacket& packet, AVRational time_base, std::int64_t offset) {
    const std::int64_t ticks = av_rescale_q(offset, kMicroseconds, time_base);
    for (std::int64_t* field : {&packet.pts, &packet.dts}) {
      if (*field != AV_NOPTS_VALUE) *field = av_sat_add64(*field, ticks);
    }
  }

  std::map<int, Stream> streams_;
  std::int64_t offset_ = 0, end_ = -kFarthest, shown_until_ = 0;
  bool met_jump_ = false;
};

}  // namespace faceveil::av
