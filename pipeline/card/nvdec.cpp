#include "pipeline/card/nvdec.hpp"

#include "pipeline/io/decoder.hpp"
#include "pipeline/io/log.hpp"

namespace faceveil {
namespace {

constexpr std::string_view kNvdecFailure = "NVDEC failed";

bool is_420(AVPixelFormat format) {
  const std::optional<PixelLayout> layout = layout_of(format);
  return layout && !host::picture::is_rgb(*layout);
}

// FFmpeg asks again, without CUDA on offer, if the card refuses a stream, and would then carry on
// unnoticed on one core.
AVPixelFormat cuda_or_nothing(AVCodecContext* codec, const AVPixelFormat* offered) {
  while (*offered != AV_PIX_FMT_NONE && *offered != AV_PIX_FMT_CUDA) ++offered;
  return is_420(codec->sw_pix_fmt) ? *offered : AV_PIX_FMT_NONE;
}

// FFmpeg would leave the left and the top of a card's picture uncropped.
Rect shown_part(const AVFrame& picture) {
  const auto side = [](std::size_t length) { return static_cast<std::uint32_t>(length); };
  const Rect shown = {side(picture.crop_left), side(picture.crop_top),
                      side(picture.width - picture.crop_left - picture.crop_right),
                      side(picture.height - picture.crop_top - picture.crop_bottom)};
  if (shown.x % 2 != 0 || shown.y % 2 != 0 ||
      std::min(shown.width, shown.height) < CardPicture::kSmallestSide ||
      std::cmp_greater(shown.width, picture.width) ||
      std::cmp_greater(shown.height, picture.height)) {
    throw CodecFailure("NVDEC cannot crop the picture");
  }
  return shown;
}

}  // namespace

bool Nvdec::may_take(const AVCodecParameters& parameters) {
  return (parameters.codec_id == AV_CODEC_ID_H264 || parameters.codec_id == AV_CODEC_ID_HEVC) &&
         is_420(static_cast<AVPixelFormat>(parameters.format));
}

Nvdec::Nvdec(CardLink link, const AVCodecParameters& parameters, AVRational time_base)
    : link_(std::move(link)), codec_(av::decoding_context(parameters, time_base, "NVDEC")) {
  if (!can_ask_for_status()) {
    throw CodecFailure("only FFmpeg 5.1 and 6.1 to 8 let us ask it whether a picture was damaged");
  }
  codec_->hw_device_ctx =
      share_device(link_.timeline->device(), link_.timeline->stream()).release();
  codec_->get_format = cuda_or_nothing;
  codec_->apply_cropping = 0;
#ifdef AV_HWACCEL_FLAG_UNSAFE_OUTPUT
  codec_->hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT;  // or FFmpeg copies each picture itself
#endif
  codec_->thread_count = 1;
  codec_->err_recognition |= AV_EF_EXPLODE;
  av::forget_complaint();
  check_codec(avcodec_open2(codec_.get(), codec_->codec, nullptr), kNvdecFailure);
}

Nvdec::~Nvdec() {
  link_.timeline->settle(link_.timeline->now() + 1);
  latest_.reset();
  codec_.reset();
  av::forget_complaint();
}

void Nvdec::send(const AVPacket* packet) {
  check_codec(avcodec_send_packet(codec_.get(), packet), kNvdecFailure);
  // The HEVC decoder makes up a missing reference, and tells only its log.
  if (av::complained_of("Could not find ref")) throw CodecFailure("NVDEC lacks a reference");
}

// The decoder has few surfaces, and they are read-only, so each picture is copied to one of ours.
// The next to use that surface is the decoder, later on the same stream.
av::Picture Nvdec::receive() {
  const av::Picture decoded = av::make_frame();
  const int code = avcodec_receive_frame(codec_.get(), decoded.get());
  if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) return nullptr;
  check_codec(code, kNvdecFailure);
  host::Timeline& timeline = *link_.timeline;
  // A stream that changes gets another decoder, and the old one's surfaces go with its last frame.
  const auto surfaces = [](const AVFrame& frame) {
    return frame.hw_frames_ctx != nullptr ? frame.hw_frames_ctx->data : nullptr;
  };
  if (latest_ && surfaces(*latest_) != surfaces(*decoded)) timeline.settle(timeline.now() + 1);
  latest_.reset(av::allocated(av_frame_clone(decoded.get())));
  host::cuda::select(timeline.device().number());
  if (decoded->format != AV_PIX_FMT_CUDA || decoded->decode_error_flags != 0 ||
      (decoded->flags & AV_FRAME_FLAG_CORRUPT) != 0 || !was_decoded_whole(*decoded)) {
    throw CodecFailure("NVDEC met a damaged picture");
  }
  // The card's status is that of the second field alone.
  if (av::field_order(*decoded) != AV_FIELD_PROGRESSIVE) throw CodecFailure("NVDEC met fields");

  const bool deep = reinterpret_cast<AVHWFramesContext*>(decoded->hw_frames_ctx->data)->sw_format ==
                    AV_PIX_FMT_P010;
  const Rect shown = shown_part(*decoded);
  const Surface coded = {deep ? PixelLayout::P010 : PixelLayout::Nv12,
                         shown.x + shown.width,
                         shown.y + shown.height,
                         {decoded->data[0], decoded->data[1]},
                         {std::size_t(decoded->linesize[0]), std::size_t(decoded->linesize[1])}};
  const host::picture::OwnSurface own(timeline, coded.layout, shown.width, shown.height);
  host::picture::convert(timeline, host::picture::part(coded, shown), own);
  // As the CPU's decoder names it.
  decoded->format = !deep && decoded->color_range == AVCOL_RANGE_JPEG ? AV_PIX_FMT_YUVJ420P
                                                                      : format_of(coded.layout);
  return CardPicture::wrap(link_, *decoded, own, own.memory);
}

}  // namespace faceveil
