// Carries a file's text subtitles past the stages that work on pictures, in the output's codec.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/io/demuxer.hpp"
#include "pipeline/io/track.hpp"

namespace faceveil::av {

// MP4 shows one sample at a time and has no gaps. So cues that overlap are joined for as long as
// they do, and the time between cues is filled with blank samples.
class Subtitles {
 public:
  Subtitles() = default;
  // `origin` is the input's time, in microseconds, that becomes 0.
  Subtitles(const Demuxer& input, std::int64_t origin, const AVOutputFormat& container,
            const Observer& observer);

  // Whether a stream is text that FFmpeg can read. Others are pictures, and could show a face.
  static bool can_carry(const AVStream& stream);

  const std::vector<Track>& tracks() const { return tracks_; }

  // Ignores the packets of other streams.
  void add(const AVPacket& packet);

  enum class Moment {
    Opening,  // of a file, whose header waits for a sample of each track
    Running,
    Closing,  // a cue that lasts longer is cut, and goes on in the next file
  };
  // The samples up to `time`, in microseconds. Their stream_index counts in tracks().
  std::vector<Packet> take_until(std::int64_t time, Moment moment);

 private:
  struct Cue {
    std::optional<std::int64_t> end;  // or else it lasts until the next packet
    std::string event;                // a line of ASS
  };
  struct Source {
    int stream;
    AVRational time_base;
    Codec decoder, encoder;
    std::multimap<std::int64_t, Cue> cues;  // by their start; times are milliseconds
    std::int64_t written_until = 0;
    bool showing = false;  // the latest sample has text
    // Of the latest packet, in MP4 alone. There one follows every cue, but in a stream of fragments
    // it can come after the pictures of its time.
    std::optional<std::int64_t> latest_start;
  };

  Packet next_sample(Source& source, std::int64_t time, Moment moment) const;

  std::string name_;
  const Observer* observer_ = nullptr;
  std::int64_t origin_ = 0;
  bool has_gaps_ = false;  // as Matroska may
  bool warned_ = false;
  std::vector<Track> tracks_;
  std::deque<Source> sources_;
  std::mutex mutex_;
};

}  // namespace faceveil::av
