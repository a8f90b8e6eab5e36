#include "pipeline/live/publisher.hpp"

#include <utility>

#include "faceveil/error.hpp"

namespace faceveil::av {
namespace {

// Null for any other kind of URL.
const char* format_for(std::string_view url) {
  if (url.starts_with("rtsp://") || url.starts_with("rtsps://")) return "rtsp";
  if (url.starts_with("rtmp://") || url.starts_with("rtmps://")) return "flv";
  return url.starts_with("srt://") ? "mpegts" : nullptr;
}

class Publisher : public LiveMuxer {
 public:
  Publisher(const std::string& url, const LiveTracks& tracks, Stop stop)
      : LiveMuxer(format_for(url), url, tracks, tracks.sound.coding != nullptr,
                  "cannot publish to " + display_name(url)),
        stop_(std::move(stop)) {
    AVFormatContext& output = context();
    output.interrupt_callback = {[](void* asked) { return (*static_cast<Stop*>(asked))() ? 1 : 0; },
                                 &stop_};
    output.max_delay = 0;
    output.flush_packets = 1;
    if ((output.oformat->flags & AVFMT_NOFILE) == 0) {
      require(avio_open2(&output.pb, url.c_str(), AVIO_FLAG_WRITE, &output.interrupt_callback,
                         nullptr));
      connection_.reset(output.pb);
    }
    Options options;
    options.set("rtsp_transport", "tcp");
    options.set("flvflags", "no_duration_filesize");
    require(avformat_write_header(&output, options.address()));
  }

  // Nothing else closes RTSP's connection.
  ~Publisher() override { av_write_trailer(&context()); }

  void finish() override {}

 private:
  Stop stop_;
  Io connection_;
};

}  // namespace

void check_publishing(const EncryptOptions& options) {
  const std::string& url = options.publish;
  if (url.empty()) return;
  if (format_for(url) == nullptr)
    throw UsageError("`publish` takes a URL that starts with rtsp://, rtmp:// or srt://");
  if (!options.input.insecure && (url.starts_with("rtsps") || url.starts_with("rtmps"))) {
    throw UsageError(
        "FFmpeg gives no way to verify the server that `publish` names; `insecure` accepts any, "
        "which then gets the password");
  }
}

bool can_publish(const std::string& url, AVCodecID sound) {
  return sound == AV_CODEC_ID_AAC ||
         (!url.starts_with("rtmp") &&
          (sound == AV_CODEC_ID_OPUS || sound == AV_CODEC_ID_MP3 || sound == AV_CODEC_ID_MP2));
}

Outlet::Open publisher(std::string url) {
  return [url = std::move(url)](const LiveTracks& tracks, const Stop& stop) {
    return std::make_unique<Publisher>(url, tracks, stop);
  };
}

}  // namespace faceveil::av
