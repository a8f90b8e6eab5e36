// Reads any video as numbered frames with increasing times, in a sealable pixel format.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "faceveil/video.hpp"
#include "pipeline/card/picture_decoder.hpp"
#include "pipeline/io/retimer.hpp"
#include "pipeline/run/frame.hpp"
#include "pipeline/source/capture_log.hpp"
#include "pipeline/source/feed.hpp"
#include "pipeline/source/lost_start.hpp"
#include "pipeline/source/omissions.hpp"
#include "pipeline/source/visible_part.hpp"

namespace faceveil {

struct SourceSetup {
  int threads = 1;
  InputOptions options;
  std::optional<double> duration_seconds;
  av::Stop stop;  // ends the frames early; may be empty
  const Observer* observer = nullptr;
  bool sound_first =
      false;             // a file's sound comes before its pictures, even if it is stored behind
  Card* card = nullptr;  // is opened if that is worth it, and then holds the frames
  bool searched_on_card = false;
  Omissions* omissions = nullptr;  // is shown what the video stream brings
};

class SourceReader {
 public:
  enum class Ending { Natural, Duration, Stopped };

  SourceReader(const std::filesystem::path& path, SourceSetup setup);

  // Only until the first read, after which a live input may be opened anew.
  const av::Demuxer& file() const { return *file_; }
  // Fine enough for the source's times, and one that MP4 stores unchanged.
  AVRational time_base() const { return time_base_; }
  AVRational frame_rate() const { return frame_rate_; }
  // The source's time, in microseconds, that has become 0.
  std::int64_t origin() const { return origin_; }

  // Receives the packets of all other streams as they are read.
  void pass_other_packets_to(std::function<void(av::Packet)> sink) { sink_ = std::move(sink); }

  // The next frame, or nothing after the last. Throws Error if there is not even one.
  std::optional<Frame> read();

  // Once the last frame has been read.
  Ending ending() const { return ending_; }
  // Ends the reading. Call it once.
  Losses close();

 private:
  av::Picture decode();
  void note_packet(const AVPacket& packet);
  std::optional<Frame> next_frame();
  bool passes_gap(std::int64_t time);

  SourceSetup setup_;
  std::stop_source closing_;
  std::unique_ptr<Feed> feed_;
  const av::Demuxer* file_;
  std::string name_;
  int stream_;
  AVRational stream_time_base_, time_base_, frame_rate_, pixel_aspect_;
  std::int64_t origin_;
  av::Picture descriptions_ = av::make_frame();
  Orientation orientation_;

  std::unique_ptr<PictureDecoder> decoder_;
  Feed::Delivery pending_;  // waits until the old decoder has been drained
  bool drained_ = false, damaged_pictures_ = false, is_spherical_ = false;
  bool has_unread_exif_ = false;  // FFmpeg 5 ignores that of PNG and WebP
  AVCodecID codec_;
  std::optional<LostStart> lost_start_;  // not of a live input, which is always joined midway
  std::optional<VisiblePart> visible_;
  CaptureLog captures_;
  std::deque<std::int64_t> gaps_;  // the times of the packets that follow one
  std::optional<av::Retimer> retimer_;
  Converter converter_;
  std::function<void(av::Packet)> sink_;
  std::uint64_t frames_ = 0;
  Ending ending_ = Ending::Natural;
  std::optional<Frame> ahead_;  // tells how long the frame before it lasts
};

}  // namespace faceveil
