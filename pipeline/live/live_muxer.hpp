// One unbroken stretch of a live output: a connection, or a run of HLS segments.
#pragma once

#include <string>
#include <vector>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

// The concealed picture and perhaps the sound. A live output has no place for sealed faces.
struct LiveTracks {
  static constexpr int kPicture = 0, kSound = 1;

  struct Track {
    Parameters coding;
    AVRational time_base{};
  };

  Track picture, sound;  // without sound, its coding is null
  std::vector<std::uint8_t> display_matrix;
};

inline bool is_key_picture(const AVPacket& packet) {
  return packet.stream_index == LiveTracks::kPicture && (packet.flags & AV_PKT_FLAG_KEY) != 0;
}

Parameters copy_of(const AVCodecParameters& coding);

class LiveMuxer {
 public:
  LiveMuxer(const LiveMuxer&) = delete;
  LiveMuxer& operator=(const LiveMuxer&) = delete;
  virtual ~LiveMuxer() = default;

  // The first is a key frame. Both throw Error.
  virtual void write(AVPacket& packet);
  virtual void finish() = 0;

 protected:
  // The tracks must outlive it. `failure` begins its errors.
  LiveMuxer(const char* format, const std::string& url, const LiveTracks& tracks, bool with_sound,
            std::string failure);

  AVFormatContext& context() const { return *context_; }
  // What FFmpeg logs is left out, since it may quote a URL.
  void require(int code) const;

 private:
  const LiveTracks& tracks_;
  std::string failure_;
  Owner<AVFormatContext, avformat_free_context> context_;
  std::int64_t origin_ = AV_NOPTS_VALUE;
  std::int64_t latest_[2] = {-1, -1};
};

}  // namespace faceveil::av
