// An output's stream of sound or subtitles.
#pragma once

#include <map>
#include <string>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

using Tags = std::map<std::string, std::string>;

// Empty if there is no such tag. Letter case is ignored.
inline std::string tag(const AVDictionary* tags, const char* key) {
  const AVDictionaryEntry* entry = av_dict_get(tags, key, nullptr, 0);
  return entry != nullptr ? entry->value : "";
}

struct Track {
  Track(const AVStream& source, Parameters coding, AVRational base)
      : source_index(source.index),
        parameters(std::move(coding)),
        time_base(base),
        tags{{"language", tag(source.metadata, "language")}},
        disposition(source.disposition) {}

  int source_index;
  Parameters parameters;
  AVRational time_base;
  Tags tags;
  int disposition;
};

}  // namespace faceveil::av
