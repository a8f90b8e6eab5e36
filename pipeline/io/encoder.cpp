#include "pipeline/io/encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "faceveil/error.hpp"
#include "pipeline/io/hardware.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil::av {
namespace {

constexpr double kKeyFrameSeconds = 2;  // a cut recording opens from its first key frame

bool fits_chroma(Size size, AVPixelFormat format) {
  const Size block = chroma_block(format);
  return size.width % block.width == 0 && size.height % block.height == 0;
}

// 4:2:0 plays everywhere, so only a lossless picture keeps another sampling.
AVPixelFormat choose_format(const AVCodec& encoder, const EncoderSetup& setup, const AVFrame& first,
                            bool turned_sideways) {
  const AVPixelFormat source = without_range(pixel_format(first));
  const int depth = av_pix_fmt_desc_get(source)->comp[0].depth;
  AVPixelFormat wanted = source;
  if (!setup.options.lossless || (is_grey(source) && encoder.id != AV_CODEC_ID_FFV1)) {
    wanted = depth > 8 ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P;
  }
  if (needs_upload(encoder)) return depth > 8 ? AV_PIX_FMT_P010 : AV_PIX_FMT_NV12;
  const bool ffv1 = encoder.id == AV_CODEC_ID_FFV1;
  const auto nearest = [offered = pixel_formats(encoder)](AVPixelFormat format) {
    if (offered == nullptr) return format;
    return avcodec_find_best_pix_fmt_of_list(offered, format, has_alpha(format) ? 1 : 0, nullptr);
  };
  const AVPixelFormat chosen = nearest(wanted);
  const bool odd = !ffv1 && !fits_chroma(size_of(first), wanted);
  const bool can_turn =
      transposed(chosen) != AV_PIX_FMT_NONE && nearest(transposed(chosen)) == transposed(chosen);
  if ((odd && setup.keep_odd_size) || (turned_sideways && !can_turn)) {
    return nearest(depth > 8 ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV444P);
  }
  return chosen;
}

bool holds_exactly(AVPixelFormat coded, AVPixelFormat source) {
  coded = without_range(coded);
  source = without_range(source);
  if (is_grey(source) && !is_rgb(coded) && !has_alpha(source)) {
    return av_pix_fmt_desc_get(coded)->comp[0].depth == av_pix_fmt_desc_get(source)->comp[0].depth;
  }
  return av_get_pix_fmt_loss(coded, source, has_alpha(source) ? 1 : 0) == 0 &&
         chroma_block(coded) == chroma_block(source);
}

}  // namespace

Encoder::Encoder(const EncoderSetup& setup, const Frame& first, const Observer& observer)
    : observer_(observer),
      size_(size_of(*first.picture)),
      first_properties_(make_frame()),
      fragmented_(setup.fragmented) {
  const AVPixelFormat source = pixel_format(*first.picture);
  const AVCodec& encoder = find_encoder(setup.options, *setup.container, is_rgb(source));
  failure_ = fmt::format("the encoder {} failed", encoder.name);
  (is_matroska(*setup.container) ? turned_ : tagged_) = first.orientation;
  check(av_frame_copy_props(first_properties_.get(), first.picture.get()), failure_);

  codec_.reset(allocated(avcodec_alloc_context3(&encoder)));
  format_ = choose_format(encoder, setup, *first.picture, turned_.transposes());
  if (encoder.id != AV_CODEC_ID_FFV1 && !fits_chroma(size_, format_)) size_ = even(size_);
  if (setup.options.lossless && !holds_exactly(format_, source)) {
    warn(observer,
         fmt::format("{} cannot hold this {} picture exactly, and codes it as {}", encoder.name,
                     av_get_pix_fmt_name(source), av_get_pix_fmt_name(format_)));
  }

  const Picture model = fit(*first.picture);
  codec_->pix_fmt = pixel_format(*model);
  codec_->width = model->width;
  codec_->height = model->height;
  codec_->sample_aspect_ratio = model->sample_aspect_ratio;
  codec_->color_range = model->color_range;
  codec_->colorspace = model->colorspace;
  codec_->color_primaries = model->color_primaries;
  codec_->color_trc = model->color_trc;
  codec_->chroma_sample_location = model->chroma_location;
  codec_->time_base = setup.time_base;
  codec_->framerate = setup.frame_rate;
  codec_->gop_size =
      std::clamp<int>(std::lround(kKeyFrameSeconds * av_q2d(setup.frame_rate)), 1, 600);
  codec_->thread_count = setup.threads;
  codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  if (field_order(*model) != AV_FIELD_PROGRESSIVE && model->height % 4 == 0) {
    codec_->field_order = field_order(*model);
    if (is_x264(encoder)) codec_->flags |= AV_CODEC_FLAG_INTERLACED_DCT;
  }

  Options settings;
  configure(*codec_, settings, setup.options, setup.low_delay);
  if (needs_upload(encoder)) attach_device(*codec_);
  if (const int code = avcodec_open2(codec_.get(), &encoder, settings.address()); code < 0) {
    const std::string message = fmt::format("cannot start the encoder {} with these settings: {}",
                                            encoder.name, av::describe(code));
    if (!setup.options.preset.empty()) throw UsageError(message);  // only the encoder knows them
    throw Error(message);
  }
  reorders_ = !setup.low_delay || !is_x264(encoder);
}

void Encoder::describe(AVStream& stream) const {
  check(avcodec_parameters_from_context(stream.codecpar, codec_.get()), failure_);
  stream.time_base = codec_->time_base;
  stream.avg_frame_rate = codec_->framerate;
  stream.sample_aspect_ratio = codec_->sample_aspect_ratio;
  if (tagged_ != Orientation()) {
    const Orientation::Matrix matrix = tagged_.matrix();
    add_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX,
                  {reinterpret_cast<const std::uint8_t*>(matrix.data()), sizeof matrix});
  }
  for (const SideDataType& type : kLightLevels) {
    const AVFrameSideData* levels = av_frame_get_side_data(first_properties_.get(), type.of_frame);
    if (levels != nullptr) add_side_data(stream, type.of_stream, {levels->data, levels->size});
  }
}

Picture Encoder::fit(const AVFrame& picture) {
  const Size size = size_of(picture);
  Picture fitted = converter_.convert(picture, format_, even(size) == size_ ? size : size_);
  if (size_of(*fitted) != size_) fitted = pad(*fitted, size_);
  if (turned_ != Orientation()) fitted = turn_upright(*fitted, turned_);
  // Side data can hold anything, a thumbnail included, and some encoders pass it on.
  while (fitted->nb_side_data > 0)
    av_frame_remove_side_data(fitted.get(), fitted->side_data[0]->type);
  av_dict_free(&fitted->metadata);
  fitted->pict_type = AV_PICTURE_TYPE_NONE;
  return fitted;
}

std::vector<Packet> Encoder::encode(const Frame& frame) {
  const Size size = size_of(*frame.picture);
  if (size != size_ && even(size) != size_ && !warned_of_scaling_) {
    warned_of_scaling_ = true;
    warn(observer_, fmt::format("the picture becomes {}x{} at frame {}, and is scaled to {}x{}",
                                size.width, size.height, frame.index, size_.width, size_.height));
  }
  if (frame.orientation != (turned_ == Orientation() ? tagged_ : turned_) && !warned_of_turning_) {
    warned_of_turning_ = true;
    warn(observer_, fmt::format("the picture's rotation changes at frame {}, but the output shows "
                                "all frames turned like the first",
                                frame.index));
  }
  Picture picture = fit(*frame.picture);
  if (codec_->hw_frames_ctx != nullptr) picture = upload(*picture, *codec_);
  picture->pts = frame.time;
  durations_[frame.time] = frame.duration;
  end_time_ = frame.time + frame.duration;
  return send(picture.get());
}

std::vector<Packet> Encoder::finish() {
  std::vector<Packet> packets = send(nullptr);
  if (!durations_.empty()) throw Error(failure_ + ": it dropped frames");
  // Such a track is as long as its durations add up to, and that should be as long as its frames.
  if (!latest_) return packets;
  if (fragmented_)
    latest_->duration = std::max<std::int64_t>(end_time_ - first_delay_ - latest_->dts, 1);
  packets.push_back(std::move(latest_));
  return packets;
}

std::vector<Packet> Encoder::send(const AVFrame* picture) {
  check(avcodec_send_frame(codec_.get(), picture), failure_);
  std::vector<Packet> packets;
  for (;;) {
    Packet packet = make_packet();
    const int code = avcodec_receive_packet(codec_.get(), packet.get());
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) return packets;
    check(code, failure_);
    if (packet->size == 0) continue;
    const auto frame = durations_.extract(packet->pts);
    if (frame.empty()) throw Error(failure_ + ": it changed the times of frames");
    packet->duration = frame.mapped();
    if (packet->dts == AV_NOPTS_VALUE) packet->dts = packet->pts;
    if (!reorders_) {
      packets.push_back(std::move(packet));
      continue;
    }
    if (latest_) {
      if (fragmented_) latest_->duration = packet->dts - latest_->dts;
      packets.push_back(std::move(latest_));
    } else {
      first_delay_ = packet->pts - packet->dts;
    }
    latest_ = std::move(packet);
  }
}

}  // namespace faceveil::av
