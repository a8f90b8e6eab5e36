#include "pipeline/card/nvenc.hpp"

#include <cmath>

namespace faceveil {
namespace {

constexpr std::string_view kNvencFailure = "NVENC failed";

}  // namespace

Nvenc::Nvenc(CardLink link, av::Codec codec, av::Options& settings)
    : link_(std::move(link)),
      layout_(host::picture::semi_planar(layout_of(codec->pix_fmt).value())),
      anchor_(host::picture::OwnSurface(timeline(), layout_, codec->width, codec->height).memory),
      codec_(std::move(codec)) {
  // On a stream of its own, the encoder holds up no detection.
  host::cuda::select(timeline().device().number());
  stream_ = host::cuda::make_stream();
  av::forget_complaint();
  const av::Reference device = share_device(timeline().device(), stream_.get());
  codec_->hw_frames_ctx = av::allocated(av_hwframe_ctx_alloc(device.get()));
  auto& frames = *reinterpret_cast<AVHWFramesContext*>(codec_->hw_frames_ctx->data);
  frames.format = codec_->pix_fmt = AV_PIX_FMT_CUDA;
  frames.sw_format = layout_ == PixelLayout::P010 ? AV_PIX_FMT_P010 : AV_PIX_FMT_NV12;
  frames.width = codec_->width;
  frames.height = codec_->height;
  // FFmpeg 5 multiplies the delay of reordering by the numerator. The rate is taken from
  // `framerate`.
  codec_->time_base = {1, std::max<int>(1, std::lround(av_q2d(codec_->framerate)))};
  // NVENC refuses more B-frames than fit between key frames, and its presets have up to 3.
  if (codec_->gop_size <= 4) codec_->max_b_frames = 0;
  constexpr std::string_view kFailure = "NVENC is missing or busy, or refuses these settings";
  check_codec(av_hwframe_ctx_init(codec_->hw_frames_ctx), kFailure);
  check_codec(avcodec_open2(codec_.get(), codec_->codec, settings.address()), kFailure);
}

Nvenc::~Nvenc() {
  host::cuda::regardless([&] { host::cuda::select(timeline().device().number()); },
                         [&] { host::cuda::synchronize(stream_.get()); });
  codec_.reset();
  av::forget_complaint();
}

void Nvenc::add(av::Picture picture, std::int64_t duration) {
  if (added_ == 0) first_duration_ = duration;
  times_[added_++] = picture->pts;
  entries_.push_back({std::move(picture)});
}

// We make every copy ourselves, since FFmpeg takes one that fails for done.
av::Picture Nvenc::to_cuda(const AVFrame& picture) {
  av::Picture uploaded;
  if (!is_on_card(picture)) uploaded = CardPicture::upload(link_, *on_host(picture));
  const CardPicture& card = *CardPicture::of(uploaded ? *uploaded : picture);
  Surface surface = card.surface();
  host::Timeline::Block memory = card.memory();
  if (!memory || surface.layout != layout_) {
    const host::picture::OwnSurface own(timeline(), layout_, surface.width, surface.height);
    host::picture::convert(timeline(), surface, own);
    surface = static_cast<const Surface&>(own);
    memory = own.memory;
  }

  av::Picture frame = av::make_frame();
  frame->format = AV_PIX_FMT_CUDA;
  frame->width = picture.width;
  frame->height = picture.height;
  frame->sample_aspect_ratio = codec_->sample_aspect_ratio;
  frame->hw_frames_ctx = av::allocated(av_buffer_ref(codec_->hw_frames_ctx));
  frame->buf[0] = av::buffer_owning(std::make_unique<host::Timeline::Block>(std::move(memory)));
  if (const AVFrameSideData* captions = av_frame_get_side_data(&picture, AV_FRAME_DATA_A53_CC)) {
    const AVFrameSideData* copy =
        av::allocated(av_frame_new_side_data(frame.get(), captions->type, captions->size));
    std::copy_n(captions->data, captions->size, copy->data);
  }
  for (int plane = 0; plane < 2; ++plane) {
    frame->data[plane] = surface.planes[plane];
    frame->linesize[plane] = static_cast<int>(surface.strides[plane]);
  }
  return frame;
}

void Nvenc::run(bool last, std::vector<av::Packet>& packets) {
  while (sent_ < added_) {
    Entry& entry = entries_[sent_ - released_];
    const av::Picture frame = to_cuda(*entry.picture);
    frame->pts = sent_++;
    entry.ready = timeline().now();
    // Without this, NVENC could read the picture before it is masked.
    timeline().precede(stream_.get());
    check_codec(avcodec_send_frame(codec_.get(), frame.get()), kNvencFailure);
    collect(packets);
  }
  if (!last) return;
  check_codec(avcodec_send_frame(codec_.get(), nullptr), kNvencFailure);
  collect(packets);
  if (!entries_.empty()) throw CodecFailure("NVENC dropped frames");
}

void Nvenc::collect(std::vector<av::Packet>& packets) {
  for (;;) {
    av::Packet packet = av::make_packet();
    const int code = avcodec_receive_packet(codec_.get(), packet.get());
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) return;
    check_codec(code, kNvencFailure);
    if (packet->pts < released_ || packet->pts >= sent_ || packet->dts > packet->pts) {
      throw CodecFailure("NVENC changed the times of frames");
    }
    held_.push_back(std::move(packet));
    const std::int64_t end = released_ + std::ssize(held_);
    if (std::ranges::any_of(held_, [&](const av::Packet& one) { return one->pts >= end; }))
      continue;

    // A kernel that faults is known to have done so only to those who wait for it.
    timeline().wait(entries_[held_.size() - 1].ready);
    const std::int64_t decoded = held_.back()->dts;
    for (av::Packet& one : std::exchange(held_, {})) {
      one->pts = time_of(one->pts);
      one->dts = time_of(one->dts);
      packets.push_back(std::move(one));
      entries_.pop_front();
    }
    released_ = end;
    times_.erase(times_.begin(), times_.lower_bound(decoded));
  }
}

std::int64_t Nvenc::time_of(std::int64_t index) const {
  return times_.at(std::max<std::int64_t>(index, 0)) +
         std::min<std::int64_t>(index, 0) * first_duration_;
}

std::vector<av::Picture> Nvenc::unfinished() && {
  std::vector<av::Picture> pictures;
  pictures.reserve(entries_.size());
  for (Entry& entry : entries_) pictures.push_back(std::move(entry.picture));
  return pictures;
}

}  // namespace faceveil
