// Writes pictures, sound, subtitles and, in a recording, the track of sealed faces.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/io/encoder.hpp"
#include "pipeline/io/extras.hpp"
#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/io/output_file.hpp"
#include "pipeline/io/read_back.hpp"

namespace faceveil::av {

struct MuxerSetup {
  const AVOutputFormat* container = nullptr;
  bool with_faces = false;
  bool low_delay = false;  // what is written can be read a fraction of a second later
  // The stretch of the input's time that the file holds, in the encoder's time base.
  std::int64_t start = 0, end = std::numeric_limits<std::int64_t>::max();
  std::optional<WallTime> clock;  // at its start, if it is live
  // Is shown each packet before it is written, with the input's times. May be empty.
  std::function<void(const AVStream&, const AVPacket&, AVRational time_base)> tap;
  // It starts with frames that are not to be shown. FFmpeg shows those of a fragmented file.
  bool hides_start = false;

  // Such a file is readable, and has its name, before it is finished.
  bool grows_in_view() const { return (with_faces || low_delay) && !hides_start; }
};

// Packets go to the file in the order given. FFmpeg's interleaver is not used, since it would hold
// seconds of ciphertext whenever the sound lags or ends early.
class Muxer {
 public:
  Muxer(OutputFile& file, const MuxerSetup& setup, const Encoder& encoder, Extras& extras,
        ReadBack::Sink read_back = {});
  // For a copy of those streams of a recording. `extras` has only its chapters and its tags.
  Muxer(OutputFile& file, const MuxerSetup& setup, const std::vector<const AVStream*>& models,
        Extras& extras);
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;
  ~Muxer();

  // From now until finish, sound that piles up is written, if it is of this file's stretch. One
  // muxer may at a time.
  void take_over_sound();

  // Times are the input's, in the encoder's time base. In a recording a packet must last exactly
  // until the next of its track, because a fragment may end after any packet.
  void write_picture(Packet packet);
  void write_faces(std::span<const std::uint8_t> data, std::int64_t time, std::int64_t duration);

  // Of a copy, and in the time base of its model. It must last until the next of its track.
  void copy(AVPacket& packet, int stream, AVRational time_base);

  // With a sink for reading back: calls `use` with the tracks' headers, while that sink gets
  // nothing. First it has got all that is written so far or, without `all`, all whole fragments.
  void when_read_back(bool all, const std::function<void(const std::vector<TrackHeader>&)>& use);

  // Writes the sound and subtitles that start before `end`, or all of them, and then no more.
  void finish_extras(std::optional<std::int64_t> end = {});
  // The same, unless that is done, and closes the file.
  void finish(std::optional<std::int64_t> end = {});

  // Of all packets so far, and after finish of the whole file.
  std::uint64_t bytes() const { return bytes_; }

 private:
  void open(ReadBack::Sink read_back);
  void write_header(AVRational frame_rate);
  AVStream& add_stream();
  void add_tracks(const std::vector<Track>& tracks);
  void add_chapters();
  void set_tags(AVDictionary*& dictionary, const Tags& tags) const;
  std::int64_t microseconds(std::int64_t time) const;
  void write_sound_until(std::int64_t time);
  void write_subtitles_until(std::int64_t time, Subtitles::Moment moment);
  void write(AVPacket& packet, int stream, AVRational time_base);
  void stop_waiting_for_sound();
  void prime_silent_tracks();
  void check_written(int code);
  void release_sound();

  OutputFile& output_;
  std::string failure_;
  MuxerSetup setup_;
  AVRational time_base_;
  Extras& extras_;
  Io file_;
  std::optional<ReadBack> read_back_;
  Owner<AVFormatContext, avformat_free_context> context_;
  std::mutex mutex_;  // sound that has piled up is written by the thread that reads it
  std::atomic<std::uint64_t> bytes_ = 0;
  std::vector<std::int64_t> earliest_sound_;  // that each track can still take, in its time base
  bool has_sound_ = false, opened_ = false, extras_finished_ = false;
  bool may_wait_for_sound_ = setup_.grows_in_view();
};

}  // namespace faceveil::av
