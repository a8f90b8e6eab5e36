// All that an output keeps of its input besides the picture. The rest is dropped with a warning.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/io/soundtrack.hpp"
#include "pipeline/io/subtitles.hpp"

namespace faceveil::av {

struct Chapter {
  std::int64_t start, end;  // in microseconds
  std::string title;
};

struct Extras {
  struct Setup {
    std::int64_t origin = 0;  // the input's time, in microseconds, that becomes 0
    bool keep_location = true;
    int used_stream = -1;  // beside the video, and so not dropped
  };

  // None.
  Extras() = default;
  Extras(const Demuxer& input, const AVOutputFormat& container, Setup setup,
         const Observer& observer);

  // Only the chapters and the tags, for a copy of a recording.
  explicit Extras(const Demuxer& recording);

  // Ignores the packets of streams that are not kept.
  void add(Packet packet) {
    subtitles.add(*packet);
    sound.add(std::move(packet));
  }

  bool has_timecode() const { return tags.contains("timecode") && !tags.at("timecode").empty(); }
  // From the first picture, if the container has none.
  void take_timecode_of(const AVFrame& first);

  // Null unless that stream is kept as sound or subtitles.
  const Track* track_of(const AVStream& stream) const;

  Soundtrack sound;
  Subtitles subtitles;
  std::vector<Chapter> chapters;
  Tags tags;
  std::vector<std::string> dropped_streams;  // in words
};

}  // namespace faceveil::av
