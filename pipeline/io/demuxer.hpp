// Reads the packets of one input. A file or a pipe opens nothing that it refers to.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/image/as_video.hpp"
#include "pipeline/io/container_header.hpp"
#include "pipeline/io/input.hpp"
#include "pipeline/io/mp4_index.hpp"
#include "pipeline/io/mp4_stream.hpp"
#include "pipeline/io/url.hpp"

namespace faceveil::av {

class Demuxer {
 public:
  enum class Edits {
    Apply,  // what an MP4 edit list hides is left out
    Shift,  // it is delivered, with negative times
    Raw,    // likewise, and each packet is one sample of the file, as it is stored
  };

  // Throws Error unless the input can be read and has a video stream. `stop` may be empty.
  Demuxer(const std::filesystem::path& path, Edits edits, InputOptions options = {},
          Stop stop = {});
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;

  // Fit for messages.
  const std::string& name() const { return name_; }
  InputKind kind() const { return input_.kind; }
  // Whether it comes at its own pace, with no end in sight.
  bool is_live() const { return live_; }
  // Of a live input: whether it was only its pace that made it seem so, as a slow download's would.
  bool may_be_download() const { return live_ && !options_.live && is_unsized_file(); }
  // Of such a one, once it has ended: whether it did so as a download would, and no camera.
  bool ended_as_download() const;
  // Whether another run would get the same frames.
  bool is_repeatable() const { return !live_ && kind() != InputKind::Pipe; }
  // What to add to the message that it gave no frame. May be empty.
  std::string_view hint_if_empty() const;
  // Each thread of a decoder holds a frame back, which adds to a stream's delay.
  int decoder_threads(int most) const { return is_repeatable() ? most : std::min(most, 2); }

  const AVFormatContext& context() const { return *context_; }
  std::span<AVStream* const> streams() const { return {context_->streams, context_->nb_streams}; }
  // Since its first packets came. They may have waited that long to be read.
  double seconds_open() const {
    return std::chrono::duration<double>(Clock::now() - first_heard_).count();
  }
  // Empty unless it is an MP4 file.
  const std::vector<TrackHeader>& track_headers() const { return header_.tracks; }
  // The main video stream: never a cover picture.
  AVStream& video() const { return *video_; }
  // Of that stream, if the container states one.
  std::optional<Crop> crop() const;
  // Null unless the input is a picture file, which is then delivered as raw video.
  const image::AsVideo* picture_file() const { return picture_.get(); }
  AVRational frame_rate() const { return frame_rate_; }
  // An estimate; 0 if the input does not tell.
  std::uint64_t expected_frames() const { return expected_frames_; }
  // The size of a file, and otherwise what has been read.
  std::uint64_t bytes() const;

  // Of the packet that was just read from an MP4 file, by the times in its index.
  std::int64_t indexed_duration(const AVPacket& packet) const;

  // The next packet of any stream, or null at the end. A packet that is cut off ends the input, and
  // so does a request to stop.
  Packet read();
  // Of an MP4 file: reading goes on from the last key frame that is shown by `time`, which is in
  // the video's time base.
  void seek(std::int64_t time);
  bool can_seek() const { return file_ && file_->seekable != 0; }

  // What was wrong with the input so far, as a clause; empty if nothing was.
  const std::string& damage() const { return damage_; }

 private:
  using Clock = std::chrono::steady_clock;

  using Context = Owner<AVFormatContext, avformat_close_input>;

  int open(bool seekable);
  int open_bytes(AVFormatContext& context, Options& options, bool seekable);
  void look_ahead(AVFormatContext& context);
  int resume_fragments();
  AVFormatContext& reader() const { return resumed_ ? *resumed_ : *context_; }
  [[noreturn]] void fail_to_open(int code, const std::string& cause) const;
  void choose_video();
  bool is_playlist() const;
  bool is_mp4() const;
  bool is_endless() const;
  bool is_unsized_file() const;
  bool outruns_the_clock();
  double lead_seconds() const;
  Packet fetch();
  int read_patiently(AVPacket& packet);
  void note_end(int code);
  bool ends_early() const;
  void restart_timeout();
  bool must_give_up() const { return stop_() || Clock::now() > deadline_; }
  std::string explain(int code) const;

  std::string name_;
  InputOptions options_;
  Edits edits_;
  Input input_;
  Stop stop_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point opened_at_, first_heard_;
  Io file_, connection_;
  std::optional<Pipe> pipe_;
  std::optional<Url> url_;
  std::optional<Mp4Stream> mp4_;
  ContainerHeader header_;
  std::optional<CorrectedBytes> corrected_;
  std::unique_ptr<image::AsVideo> picture_;
  Context context_;  // describes the streams
  Context resumed_;  // reads them, once mp4_ has paused
  LargeSamples large_samples_;
  std::deque<Packet> read_ahead_;
  AVStream* video_ = nullptr;
  AVRational frame_rate_ = {25, 1};
  std::uint64_t expected_frames_ = 0;
  std::vector<std::int64_t> stated_durations_;  // of the streams that were there at the start
  double seconds_read_ = 0;
  std::optional<double> first_seconds_;
  bool live_ = false, ended_ = false;
  std::string damage_;
};

// Throws Error for a picture past the limits of the format.
void check_picture_size(const std::string& file, int width, int height);

}  // namespace faceveil::av
