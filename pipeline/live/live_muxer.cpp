#include "pipeline/live/live_muxer.hpp"

#include <utility>

namespace faceveil::av {

Parameters copy_of(const AVCodecParameters& coding) {
  Parameters copy(allocated(avcodec_parameters_alloc()));
  check(avcodec_parameters_copy(copy.get(), &coding), "cannot copy a track's description");
  return copy;
}

LiveMuxer::LiveMuxer(const char* format, const std::string& url, const LiveTracks& tracks,
                     bool with_sound, std::string failure)
    : tracks_(tracks), failure_(std::move(failure)) {
  AVFormatContext* context = nullptr;
  require(avformat_alloc_output_context2(&context, nullptr, format, url.c_str()));
  context_.reset(context);
  const auto add = [&](const LiveTracks::Track& track) -> AVStream& {
    AVStream& stream = *allocated(avformat_new_stream(context, nullptr));
    require(avcodec_parameters_copy(stream.codecpar, track.coding.get()));
    stream.codecpar->codec_tag = 0;
    stream.time_base = track.time_base;
    return stream;
  };
  AVStream& picture = add(tracks.picture);
  picture.sample_aspect_ratio = picture.codecpar->sample_aspect_ratio;
  if (!tracks.display_matrix.empty())
    add_side_data(picture, AV_PKT_DATA_DISPLAYMATRIX, tracks.display_matrix);
  if (with_sound) add(tracks.sound);
}

void LiveMuxer::require(int code) const {
  forget_complaint();
  check(code == AVERROR_EXIT ? AVERROR(ETIMEDOUT) : code, failure_);
}

void LiveMuxer::write(AVPacket& packet) {
  const int index = packet.stream_index;
  if (std::cmp_greater_equal(index, context_->nb_streams)) return;
  if (origin_ == AV_NOPTS_VALUE) origin_ = packet.dts;
  const AVRational own =
      (index == LiveTracks::kPicture ? tracks_.picture : tracks_.sound).time_base;
  const std::int64_t origin = av_rescale_q(origin_, tracks_.picture.time_base, own);
  packet.pts -= origin;
  packet.dts -= origin;
  av_packet_rescale_ts(&packet, own, context_->streams[index]->time_base);
  if (packet.dts <= latest_[index]) {
    if (index == LiveTracks::kSound) return;
    packet.dts = latest_[index] + 1;
    packet.pts = std::max(packet.pts, packet.dts);
  }
  latest_[index] = packet.dts;
  require(av_write_frame(context_.get(), &packet));
}

}  // namespace faceveil::av
