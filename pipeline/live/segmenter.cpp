#include "pipeline/live/segmenter.hpp"

#include <utility>

namespace faceveil::av {
namespace {

void discard_buffer(AVIOContext* buffer) {
  std::uint8_t* bytes = nullptr;
  avio_close_dyn_buf(buffer, &bytes);
  av_free(bytes);
}

class Segmenter : public LiveMuxer {
 public:
  Segmenter(Playlist& playlist, const LiveTracks& tracks)
      : LiveMuxer("mp4", "", tracks, false, "cannot make HLS"),
        playlist_(playlist),
        tick_(av_q2d(tracks.picture.time_base)) {
    AVCodecParameters& picture = *context().streams[0]->codecpar;
    if (picture.codec_id == AV_CODEC_ID_HEVC) picture.codec_tag = tracks.picture.coding->codec_tag;
    open_buffer();
    Options options;
    options.set("movflags", "frag_custom+empty_moov+default_base_moof+skip_trailer");
    require(avformat_write_header(&context(), options.address()));
    playlist_.begin(take_buffer());
  }

  // It frees the fragment in hand.
  ~Segmenter() override {
    if (context().pb != nullptr) av_write_trailer(&context());
  }

  void write(AVPacket& packet) override {
    constexpr double kShortestSeconds = 1;
    if (packet.stream_index != LiveTracks::kPicture) return;
    if (is_key_picture(packet) && seconds_ >= kShortestSeconds) finish();
    seconds_ += packet.duration * tick_;
    LiveMuxer::write(packet);
  }

  void finish() override {
    require(av_write_frame(&context(), nullptr));
    playlist_.add(take_buffer(), std::exchange(seconds_, 0));
  }

 private:
  void open_buffer() {
    context().pb = nullptr;
    require(avio_open_dyn_buf(&context().pb));
    buffer_.reset(context().pb);
  }

  std::string take_buffer() {
    std::uint8_t* bytes = nullptr;
    const int size = avio_get_dyn_buf(buffer_.get(), &bytes);
    std::string taken(bytes, bytes + size);
    open_buffer();
    return taken;
  }

  Playlist& playlist_;
  double tick_, seconds_ = 0;
  Owner<AVIOContext, discard_buffer> buffer_;
};

}  // namespace

Outlet::Open segmenter(Playlist& playlist) {
  return [&playlist](const LiveTracks& tracks, const Stop& /*stop*/) {
    return std::make_unique<Segmenter>(playlist, tracks);
  };
}

}  // namespace faceveil::av
