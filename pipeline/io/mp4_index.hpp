// What FFmpeg's index of an MP4 file knows, and its packets do not tell.
#pragma once

#include <cstdint>
#include <optional>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

// The index keeps a size in 30 bits with a sign, so one of 512 MiB or more looks negative.
inline int sample_size(const AVIndexEntry& entry) { return entry.size & 0x3FFFFFFF; }

// How long it is until the next sample, or until the track's `end`. FFmpeg 5 gives the packets of a
// fragmented file no duration.
std::int64_t duration_from_index(AVStream& stream, std::int64_t end, const AVPacket& packet);

// FFmpeg writes samples of up to 1 GiB, but fails at reading those whose size looks negative, and
// then tries again. So it is made to read one byte of such a sample, and we read the rest.
class LargeSamples {
 public:
  // After a failure: whether it may have been at such a sample, and is worth another try.
  bool shorten_next(AVFormatContext& context);
  // Call it for each packet, as soon as it has been read.
  void complete(AVIOContext& bytes, AVPacket& packet);

 private:
  std::int64_t position_ = -1;
  int rest_ = 0;
};

}  // namespace faceveil::av
