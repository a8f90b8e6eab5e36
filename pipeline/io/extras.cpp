#include "pipeline/io/extras.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/run/warn.hpp"

namespace faceveil::av {
namespace {

// FFmpeg reads it into the list of chapters, and then discards it.
bool is_chapter_track(const AVStream& stream) {
  return stream.discard == AVDISCARD_ALL && stream.codecpar->codec_type == AVMEDIA_TYPE_DATA;
}

void warn_of_dropped_streams(const Demuxer& input, int used, const Observer& observer) {
  for (const AVStream* stream : input.streams()) {
    const AVMediaType type = stream->codecpar->codec_type;
    if (stream == &input.video() || stream->index == used || type == AVMEDIA_TYPE_AUDIO ||
        Subtitles::can_carry(*stream) || is_chapter_track(*stream)) {
      continue;
    }
    const char* kind = av_get_media_type_string(type);
    if (type == AVMEDIA_TYPE_SUBTITLE) kind = "subtitles that are not text";
    if ((stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0) kind = "cover picture";
    warn(observer, fmt::format("{}: stream {} ({}) is dropped{}", input.name(), stream->index,
                               kind != nullptr ? kind : "unknown",
                               type == AVMEDIA_TYPE_VIDEO ? ", since it could show a face" : ""));
  }
}

std::vector<Chapter> read_chapters(const AVFormatContext& input, std::int64_t origin) {
  std::vector<Chapter> chapters;
  for (const AVChapter* chapter : std::span(input.chapters, input.nb_chapters)) {
    const auto time = [&](std::int64_t ticks) {
      return av_sat_sub64(av_rescale_q(ticks, chapter->time_base, kMicroseconds), origin);
    };
    chapters.push_back({time(chapter->start), time(chapter->end), tag(chapter->metadata, "title")});
  }
  std::ranges::stable_sort(chapters, {}, &Chapter::start);
  return chapters;
}

std::string read_location(const AVFormatContext& input) {
  for (const char* key : {"location", "location-eng", "com.apple.quicktime.location.ISO6709"}) {
    if (std::string place = tag(input.metadata, key); !place.empty()) return place;
  }
  return {};
}

}  // namespace

// Other tags are left behind: they can hold names, places and whole pictures.
Extras::Extras(const Demuxer& input, const AVOutputFormat& container, Setup setup,
               const Observer& observer)
    : sound(input, setup.origin, container, observer),
      subtitles(input, setup.origin, container, observer),
      chapters(read_chapters(input.context(), setup.origin)),
      tags{{"creation_time", tag(input.context().metadata, "creation_time")}} {
  warn_of_dropped_streams(input, setup.used_stream, observer);
  const std::string location = read_location(input.context());
  if (setup.keep_location) {
    tags["location"] = location;
  } else if (!location.empty()) {
    warn(observer, input.name() + ": its location is dropped; `keep_location` keeps it");
  }
}

}  // namespace faceveil::av
