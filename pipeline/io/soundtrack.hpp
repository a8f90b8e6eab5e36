// Carries a file's sound past the stages that work on pictures: the reading thread adds packets,
// and the writing thread takes them when the pictures have caught up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/io/audio_converter.hpp"
#include "pipeline/io/demuxer.hpp"
#include "pipeline/io/retimer.hpp"
#include "pipeline/io/track.hpp"

namespace faceveil::av {

class Soundtrack {
 public:
  Soundtrack() = default;
  // `origin` is the input's time, in microseconds, that becomes 0. Sound is copied if `container`
  // can hold it, and otherwise converted.
  Soundtrack(const Demuxer& input, std::int64_t origin, const AVOutputFormat& container,
             const Observer& observer);

  const std::vector<Track>& tracks() const { return tracks_; }

  // Ignores the packets of other streams.
  void add(Packet packet);
  void finish();
  bool met_damage() const;

  // `drain` is called from add, and must take packets, when sound has piled up with no pictures
  // to wait for. It may be empty. A call of the one that it replaces has ended on return.
  void on_overflow(std::function<void()> drain);

  // The packets that start by `time`, in microseconds. Their stream_index counts in tracks(), and
  // each lasts exactly until the next of its track.
  std::vector<Packet> take_until(std::int64_t time);

 private:
  struct Source {
    int stream;
    AVRational time_base;
    std::int64_t origin;  // in the track's time base
    std::unique_ptr<AudioConverter> converter;
    Retimer retimer;
    Packet latest;  // waits for the next, which settles its duration
    std::deque<Packet> ready;
  };

  void append(std::size_t track, Packet packet);

  std::vector<Track> tracks_;
  std::deque<Source> sources_;
  AVRational pre_roll_{};
  std::mutex ready_mutex_;
  std::size_t ready_bytes_ = 0;
  std::mutex drain_mutex_;
  std::function<void()> drain_;
};

}  // namespace faceveil::av
