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

std::string stream_in_words(const AVStream& stream) {
  const AVMediaType type = stream.codecpar->codec_type;
  const char* kind = av_get_media_type_string(type);
  if (type == AVMEDIA_TYPE_SUBTITLE) kind = "subtitles that are not text";
  if ((stream.disposition & AV_DISPOSITION_ATTACHED_PIC) != 0) kind = "cover picture";
  return fmt::format("stream {} ({})", stream.index, kind != nullptr ? kind : "unknown");
}

// The time of the first frame. Empty if it has none that a muxer would take.
std::string read_timecode(const Demuxer& input) {
  std::string found = tag(input.context().metadata, "timecode");
  for (const AVStream* stream : input.streams()) {
    if (found.empty()) found = tag(stream->metadata, "timecode");
  }
  return found.find_first_not_of("0123456789:;.") == std::string::npos ? found : "";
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
      tags{{"creation_time", tag(input.context().metadata, "creation_time")},
           {"timecode", read_timecode(input)}} {
  for (const AVStream* stream : input.streams()) {
    const bool is_timecode = !tags["timecode"].empty() &&
                             stream->codecpar->codec_type == AVMEDIA_TYPE_DATA &&
                             stream->codecpar->codec_tag == MKTAG('t', 'm', 'c', 'd');
    if (stream == &input.video() || stream->index == setup.used_stream || is_timecode ||
        is_chapter_track(*stream) || track_of(*stream) != nullptr) {
      continue;
    }
    dropped_streams.push_back(stream_in_words(*stream));
    const AVMediaType type = stream->codecpar->codec_type;
    if (type == AVMEDIA_TYPE_AUDIO) continue;  // the soundtrack has said why
    warn(observer, fmt::format("{}: {} is dropped{}", input.name(), dropped_streams.back(),
                               type == AVMEDIA_TYPE_VIDEO ? ", since it could show a face" : ""));
  }
  const std::string location = read_location(input.context());
  if (setup.keep_location) {
    tags["location"] = location;
  } else if (!location.empty()) {
    warn(observer, input.name() + ": its location is dropped; `keep_location` keeps it");
  }
}

Extras::Extras(const Demuxer& recording)
    : chapters(read_chapters(recording.context(), 0)),
      tags{{"creation_time", tag(recording.context().metadata, "creation_time")},
           {"timecode", read_timecode(recording)},
           {"location", read_location(recording.context())}} {}

void Extras::take_timecode_of(const AVFrame& first) {
  const std::string own = tag(first.metadata, "timecode");
  // Every MPEG-2 stream has one, which is 0 unless it was set.
  if (tags["timecode"].empty() && own.find_first_of("123456789") != std::string::npos)
    tags["timecode"] = own;
}

const Track* Extras::track_of(const AVStream& stream) const {
  for (const std::vector<Track>* tracks : {&sound.tracks(), &subtitles.tracks()}) {
    const auto found = std::ranges::find(*tracks, stream.index, &Track::source_index);
    if (found != tracks->end()) return &*found;
  }
  return nullptr;
}

}  // namespace faceveil::av
