// Keeps a run's counts, and tells its observer.
#pragma once

#include <cstdint>
#include <set>

#include "faceveil/video.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil {

class ProgressCounter {
 public:
  ProgressCounter(const Observer& observer, std::uint64_t expected_frames)
      : observer_(observer), expected_frames_(expected_frames) {}

  // `bytes` is the size of the output so far.
  void count(const FrameInfo& frame, bool last, double seconds, std::uint64_t bytes) {
    if (summary_.extent.frames++ == 0) {
      const Size size =
          Orientation::from_exif(frame.orientation).upright({frame.width, frame.height});
      summary_.extent.first = frame.index;
      summary_.width = size.width;
      summary_.height = size.height;
      summary_.pixel_format = frame.pixel_format;
    }
    summary_.extent.has_end = last;
    summary_.faces += frame.records.size();
    for (const RecordInfo& record : frame.records) {
      if (record.track != 0) tracks_.insert(record.track);
    }
    summary_.tracks = tracks_.size();
    summary_.frames_with_faces += frame.records.empty() ? 0 : 1;
    summary_.video_seconds += seconds;
    if (observer_.progress) {
      observer_.progress({summary_.extent.frames, expected_frames_, bytes, summary_.video_seconds});
    }
  }

  // Lacks the scheme, the size and the shortfall.
  const VideoSummary& summary() const { return summary_; }

 private:
  const Observer& observer_;
  std::uint64_t expected_frames_;
  VideoSummary summary_;
  std::set<std::uint32_t> tracks_;
};

}  // namespace faceveil
