// A concealed photo, counted as a video of one frame.
#pragma once

#include "host/recording/sealed_photo.hpp"
#include "pipeline/run/progress_counter.hpp"

namespace faceveil {

inline FrameInfo as_frame(const host::PhotoInfo& photo) {
  return {.width = photo.width,
          .height = photo.height,
          .records = photo.faces,
          .has_commitments = !photo.signature.empty()};
}

inline VideoSummary photo_summary(const host::PhotoInfo& photo, std::uint64_t bytes,
                                  const Observer& observer) {
  ProgressCounter progress(observer, 1);
  progress.count(as_frame(photo), true, 0, bytes);
  VideoSummary summary = progress.summary();
  summary.scheme = photo.scheme;
  summary.original_extension = photo.extension;
  summary.is_derived_photo = photo.is_derived;
  summary.bytes = bytes;
  return summary;
}

}  // namespace faceveil
