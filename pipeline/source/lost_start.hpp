// Counts the frames at the start of a file that depend on others, which it lacks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

class LostStart {
 public:
  // Matroska gives every packet a time, and FFmpeg drops one that is below 0.
  explicit LostStart(bool is_matroska) : is_matroska_(is_matroska) {}

  void add(const AVPacket& packet) {
    met_key_ |= (packet.flags & AV_PKT_FLAG_KEY) != 0;
    if (packet.size == 0 || (packet.flags & AV_PKT_FLAG_DISCARD) != 0) return;
    if (has_picture_ && ++later_packets_ > kMostLeading) return;
    if (!met_key_) ++before_key_;
    if (packet.pts != AV_NOPTS_VALUE || (is_matroska_ && !has_picture_))
      times_.push_back(packet.pts);
  }

  // Returns false for a picture that is to be dropped: HEVC's decoder makes up what it lacks.
  bool admit(const AVFrame& picture, AVCodecID codec) {
    if (has_picture_) return true;
    starts_with_key_ = av::is_key_frame(picture);
    has_picture_ = starts_with_key_ || codec != AV_CODEC_ID_HEVC;
    first_time_ = picture.pts;
    return has_picture_;
  }

  std::size_t frames() const {
    if (first_time_ == AV_NOPTS_VALUE) return starts_with_key_ && met_key_ ? before_key_ : 0;
    return std::ranges::count_if(times_, [&](std::int64_t time) { return time < first_time_; });
  }

 private:
  // Pictures that are shown before a key frame may be stored after it.
  static constexpr std::size_t kMostLeading = 16;

  bool is_matroska_;
  std::vector<std::int64_t> times_;
  std::int64_t first_time_ = AV_NOPTS_VALUE;
  std::size_t before_key_ = 0, later_packets_ = 0;
  bool met_key_ = false, has_picture_ = false, starts_with_key_ = false;
};

}  // namespace faceveil
