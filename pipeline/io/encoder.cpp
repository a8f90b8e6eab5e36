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
  const bool odd = !ffv1 && !fits_chroma(size_of(first), wanted);
  const bool on_card = setup.card != nullptr && setup.card->is_open() && is_nvenc(encoder);
  if (on_card && layout_of(wanted) && !is_rgb(wanted) && !(odd && setup.keep_odd_size))
    return wanted;
  const auto nearest = [offered = pixel_formats(encoder)](AVPixelFormat format) {
    if (offered == nullptr) return format;
    return avcodec_find_best_pix_fmt_of_list(offered, format, has_alpha(format) ? 1 : 0, nullptr);
  };
  const AVPixelFormat chosen = nearest(wanted);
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

// The encoder to try on the card, or null. `chosen` is what the CPU would use.
const AVCodec* card_encoder(const EncoderSetup& setup, const AVCodec& chosen,
                            const AVFrame& first) {
  const EncoderOptions& options = setup.options;
  if (setup.card == nullptr || !setup.card->is_open()) return nullptr;
  if (!options.encoder.empty()) return is_nvenc(chosen) ? &chosen : nullptr;
  // The default stays H.264, which NVENC codes in 8 bits and progressively. A preset is x264's.
  const bool suits = av_pix_fmt_desc_get(pixel_format(first))->comp[0].depth == 8 &&
                     field_order(first) == AV_FIELD_PROGRESSIVE && options.preset.empty() &&
                     !options.lossless && options.crf.value_or(1) >= 1 &&
                     options.crf.value_or(1) <= 51;
  return suits ? avcodec_find_encoder_by_name("h264_nvenc") : nullptr;
}

}  // namespace

Encoder::Encoder(const EncoderSetup& setup, const Frame& first, const Observer& observer)
    : observer_(observer),
      setup_(setup),
      parameters_(allocated(avcodec_parameters_alloc())),
      model_(make_frame()),
      size_(size_of(*first.picture)),
      first_properties_(make_frame()) {
  const AVPixelFormat source = pixel_format(*first.picture);
  const AVCodec& encoder = find_encoder(setup.options, *setup.container, is_rgb(source));
  failure_ = fmt::format("the encoder {} failed", encoder.name);
  (is_matroska(*setup.container) ? turned_ : tagged_) = first.orientation;
  check(av_frame_copy_props(first_properties_.get(), first.picture.get()), failure_);

  format_ = choose_format(encoder, setup, *first.picture, turned_.transposes());
  if (encoder.id != AV_CODEC_ID_FFV1 && !fits_chroma(size_, format_)) size_ = even(size_);
  if (setup.options.lossless && !holds_exactly(format_, source)) {
    warn(observer,
         fmt::format("{} cannot hold this {} picture exactly, and codes it as {}", encoder.name,
                     av_get_pix_fmt_name(source), av_get_pix_fmt_name(format_)));
  }

  const Picture fitted = fit(*first.picture);
  check(av_frame_copy_props(model_.get(), fitted.get()), failure_);
  model_->format = fitted->format;
  model_->width = fitted->width;
  model_->height = fitted->height;

  holds_captions_ = holds_captions(encoder);
  const AVCodec* on_card = card_encoder(setup, encoder, *model_);
  if (on_card == nullptr || !open_on_card(*on_card)) {
    Options settings;
    open(context_for(encoder, settings), settings);
  }
  check(
      avcodec_parameters_from_context(parameters_.get(), nvenc_ ? &nvenc_->codec() : codec_.get()),
      failure_);
  if (nvenc_) parameters_->format = model_->format;
  reorders_ = !setup.low_delay || !(nvenc_ || is_x264(encoder));
}

Codec Encoder::context_for(const AVCodec& encoder, Options& settings) {
  Codec codec(allocated(avcodec_alloc_context3(&encoder)));
  codec->pix_fmt = pixel_format(*model_);
  codec->width = model_->width;
  codec->height = model_->height;
  codec->sample_aspect_ratio = model_->sample_aspect_ratio;
  codec->color_range = model_->color_range;
  codec->colorspace = model_->colorspace;
  codec->color_primaries = model_->color_primaries;
  codec->color_trc = model_->color_trc;
  codec->chroma_sample_location = model_->chroma_location;
  codec->time_base = setup_.time_base;
  codec->framerate = setup_.frame_rate;
  codec->gop_size =
      std::clamp<int>(std::lround(kKeyFrameSeconds * av_q2d(setup_.frame_rate)), 1, 600);
  codec->thread_count = setup_.threads;
  codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  if (field_order(*model_) != AV_FIELD_PROGRESSIVE && model_->height % 4 == 0) {
    codec->field_order = field_order(*model_);
    if (is_x264(encoder)) codec->flags |= AV_CODEC_FLAG_INTERLACED_DCT;
  }
  configure(*codec, settings, setup_.options, setup_.low_delay);
  if (setup_.regular_key_frames) {
    settings.set("sc_threshold", "0");
    check(av_dict_set(settings.address(), "x265-params", ":scenecut=0", AV_DICT_APPEND), failure_);
  }
  return codec;
}

void Encoder::open(Codec codec, Options& settings) {
  const AVCodec& encoder = *codec->codec;
  if (needs_upload(encoder)) attach_device(*codec);
  // FFmpeg 5 takes a tick for a frame when NVENC reorders, and so gives it impossible times.
  if (is_nvenc(encoder)) codec->max_b_frames = 0;
  if (const int code = avcodec_open2(codec.get(), &encoder, settings.address()); code < 0) {
    const std::string message = fmt::format("cannot start the encoder {} with these settings: {}",
                                            encoder.name, av::describe(code));
    if (!setup_.options.preset.empty()) throw UsageError(message);  // only the encoder knows them
    throw Error(message);
  }
  codec_ = std::move(codec);
}

bool Encoder::open_on_card(const AVCodec& encoder) {
  const AVPixelFormat format = pixel_format(*model_);
  const std::optional<PixelLayout> layout = layout_of(format);
  if (!layout || host::picture::is_rgb(*layout)) return false;
  std::string why = setup_.card->nvenc_obstacle(encoder, format);
  const auto start = [&] {
    Options settings;
    Codec codec = context_for(encoder, settings);
    nvenc_ = std::make_unique<Nvenc>(setup_.card->link(), std::move(codec), settings);
  };
  try {
    if (why.empty() && !setup_.card->link().timeline->attempt(start)) why = "the GPU failed";
  } catch (const CodecFailure& failure) {
    why = failure.what();
  }
  if (why.empty() || setup_.options.encoder.empty()) return why.empty();
  throw Error(fmt::format("cannot start the encoder {}: {}", encoder.name, why));
}

// x264 goes on in the same track. Its parameter sets come with its key frames, and under other
// numbers than NVENC's, so that a player can seek to either part. It does not reorder, so that its
// times can follow on.
void Encoder::leave_card(const std::string& cause) {
  if (!setup_.options.encoder.empty() || setup_.card->insists()) {
    throw Error(fmt::format("{}; with no `encoder` and the back end 'auto', x264 would carry on",
                            cause.empty() ? "the GPU failed while encoding" : cause));
  }
  if (!cause.empty()) warn(observer_, cause + "; x264 carries on");
  Options settings;
  Codec codec = context_for(find_encoder({}, *setup_.container, false), settings);
  codec->flags &= ~AV_CODEC_FLAG_GLOBAL_HEADER;
  codec->max_b_frames = 0;
  settings.set("x264-params", "sps-id=1");
  open(std::move(codec), settings);
  took_over_ = true;
}

void Encoder::describe(AVStream& stream) const {
  check(avcodec_parameters_copy(stream.codecpar, parameters_.get()), failure_);
  stream.time_base = setup_.time_base;
  stream.avg_frame_rate = setup_.frame_rate;
  stream.sample_aspect_ratio = model_->sample_aspect_ratio;
  if (tagged_ != Orientation()) {
    const Orientation::Matrix matrix = tagged_.matrix();
    add_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX,
                  {reinterpret_cast<const std::uint8_t*>(matrix.data()), sizeof matrix});
  }
  for (const SideDataType& type : kDescriptions) {
    const AVFrameSideData* found = av_frame_get_side_data(first_properties_.get(), type.of_frame);
    if (found != nullptr) add_side_data(stream, type.of_stream, {found->data, found->size});
  }
}

Picture Encoder::fit(const AVFrame& picture) {
  const Size size = size_of(picture);
  // A card turns RGB into YUV for NVENC by itself.
  const bool as_it_is = nvenc_ && is_on_card(picture) && is_rgb(pixel_format(picture)) &&
                        size == size_ && turned_ == Orientation();
  Picture fitted = converter_.convert(picture, as_it_is ? pixel_format(picture) : format_,
                                      even(size) == size_ ? size : size_);
  if (size_of(*fitted) != size_) fitted = pad(*fitted, size_);
  if (turned_ != Orientation()) fitted = turn_upright(*fitted, turned_);
  // Side data can hold anything, a thumbnail included, and some encoders pass it on.
  for (int index = fitted->nb_side_data; index-- > 0;) {
    if (index >= fitted->nb_side_data) continue;
    const AVFrameSideDataType type = fitted->side_data[index]->type;
    if (type != AV_FRAME_DATA_A53_CC) av_frame_remove_side_data(fitted.get(), type);
  }
  av_dict_free(&fitted->metadata);
  fitted->pict_type = AV_PICTURE_TYPE_NONE;
  return fitted;
}

std::vector<Packet> Encoder::encode(const Frame& frame) {
  const Size size = size_of(*frame.picture);
  if (!holds_captions_ &&
      av_frame_get_side_data(frame.picture.get(), AV_FRAME_DATA_A53_CC) != nullptr &&
      !std::exchange(warned_of_captions_, true)) {
    warn(observer_,
         "the closed captions are dropped: this encoder cannot hold them, and libx264 can");
  }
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
  picture->pts = frame.time;
  durations_[frame.time] = frame.duration;
  end_time_ = frame.time + frame.duration;
  return send(std::move(picture), frame.duration);
}

std::vector<Packet> Encoder::finish() {
  std::vector<Packet> packets = send(nullptr, 0);
  if (!durations_.empty()) throw Error(failure_ + ": it dropped frames");
  // Such a track is as long as its durations add up to, and that should be as long as its frames.
  if (!latest_) return packets;
  if (setup_.fragmented)
    latest_->duration = std::max<std::int64_t>(end_time_ - first_delay_ - latest_->dts, 1);
  packets.push_back(std::move(latest_));
  return packets;
}

std::vector<Packet> Encoder::send(Picture picture, std::int64_t duration) {
  const bool last = !picture;
  std::vector<Packet> coded;
  const auto run = [&] {
    if (!nvenc_) return send_to_cpu(picture.get(), coded);
    if (!last) nvenc_->add(std::move(picture), duration);
    std::string cause;
    try {
      if (nvenc_->timeline().attempt([&] { nvenc_->run(last, coded); })) return;
    } catch (const CodecFailure& failure) {
      cause = failure.what();
    }
    const std::vector<Picture> unfinished = std::move(*nvenc_).unfinished();
    nvenc_.reset();
    leave_card(cause);
    for (const Picture& left : unfinished) {
      send_to_cpu(converter_.convert(*left, pixel_format(*model_), size_of(*left)).get(), coded);
    }
    if (last) send_to_cpu(nullptr, coded);
  };
  if (setup_.card == nullptr) {
    run();
  } else {
    setup_.card->log().time(Stage::Encode, run);
    setup_.card->log().note(Stage::Encode, nvenc_ || is_nvenc(*codec_->codec));
  }
  return timed(std::move(coded));
}

void Encoder::send_to_cpu(const AVFrame* picture, std::vector<Packet>& coded) {
  Picture given = picture != nullptr ? on_host(*picture) : nullptr;
  if (given && codec_->hw_frames_ctx != nullptr) given = upload(*given, *codec_);
  check(avcodec_send_frame(codec_.get(), given.get()), failure_);
  for (;;) {
    Packet packet = make_packet();
    const int code = avcodec_receive_packet(codec_.get(), packet.get());
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) return;
    check(code, failure_);
    if (packet->size == 0) continue;
    if (took_over_) packet->dts = AV_NOPTS_VALUE;
    coded.push_back(std::move(packet));
  }
}

std::vector<Packet> Encoder::timed(std::vector<Packet> coded) {
  std::vector<Packet> packets;
  for (Packet& packet : coded) {
    const auto frame = durations_.extract(packet->pts);
    if (frame.empty()) throw Error(failure_ + ": it changed the times of frames");
    packet->duration = frame.mapped();
    if (packet->dts == AV_NOPTS_VALUE) {
      packet->dts = std::max(packet->pts - first_delay_, last_dts_ + 1);
    }
    last_dts_ = packet->dts;
    if (!reorders_) {
      packets.push_back(std::move(packet));
      continue;
    }
    if (latest_) {
      if (setup_.fragmented) latest_->duration = packet->dts - latest_->dts;
      packets.push_back(std::move(latest_));
    } else {
      first_delay_ = packet->pts - packet->dts;
    }
    latest_ = std::move(packet);
  }
  return packets;
}

}  // namespace faceveil::av
