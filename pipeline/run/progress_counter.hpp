// Keeps a run's counts, and tells its observer.
#pragma once

#include <cstdint>
#include <set>

#include "faceveil/video.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil {

// Reports one of two readings as that half of the work.
inline Observer as_half(const Observer& observer, std::uint64_t frames_before) {
  Observer half = observer;
  if (!observer.progress) return half;
  half.progress = [&observer, frames_before](Progress progress) {
    progress.frames += frames_before;
    progress.expected_frames *= 2;
    observer.progress(progress);
  };
  return half;
}

class ProgressCounter {
 public:
  using Sink = std::function<void(const FrameInfo&, double seconds, std::uint64_t bytes)>;

  // A sink is for a run that may last for years. It gets each frame, and no list is kept.
  ProgressCounter(const Observer& observer, std::uint64_t expected_frames, Sink sink = {})
      : observer_(observer), expected_frames_(expected_frames), sink_(std::move(sink)) {}

  bool keeps_lists() const { return !sink_; }

  // `bytes` is the size of the output so far.
  void count(const FrameInfo& frame, bool last, double seconds, std::uint64_t bytes) {
    if (summary_.extent.frames++ == 0) {
      const Size size =
          Orientation::from_exif(frame.orientation).upright({frame.width, frame.height});
      summary_.extent.first = frame.index;
      summary_.width = size.width;
      summary_.height = size.height;
      summary_.pixel_format = frame.pixel_format;
      summary_.claims_signature = frame.has_commitments;
    }
    if (sink_) return sink_(frame, seconds, bytes);
    if (frame.capture) note(*frame.capture);
    summary_.extent.has_end = last;
    const std::uint64_t before = summary_.faces;
    for (const RecordInfo& record : frame.records) {
      ++(record.state == FaceState::Withheld ? summary_.withheld_faces : summary_.faces);
      if (record.track != 0 && record.state != FaceState::Withheld) tracks_.insert(record.track);
      summary_.derived_faces += record.state == FaceState::Derived ? 1 : 0;
    }
    summary_.tracks = tracks_.size();
    summary_.frames_with_faces += summary_.faces > before ? 1 : 0;
    summary_.video_seconds += seconds;
    if (observer_.progress) {
      observer_.progress({summary_.extent.frames, expected_frames_, bytes, summary_.video_seconds,
                          summary_.faces});
    }
  }

  // Lacks the scheme, the size and the shortfall.
  const VideoSummary& summary() const { return summary_; }

 private:
  void note(const Capture& capture) {
    if (!summary_.start) summary_.start = capture.clock;
    summary_.dropped_frames += capture.dropped_frames;
    if (capture.away_milliseconds == 0) return;
    summary_.outages.push_back(
        {summary_.video_seconds, capture.away_milliseconds / 1000.0, capture.clock});
  }

  const Observer& observer_;
  std::uint64_t expected_frames_;
  Sink sink_;
  VideoSummary summary_;
  std::set<std::uint32_t> tracks_;
};

}  // namespace faceveil
