#include "pipeline/io/audio_converter.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "faceveil/error.hpp"

namespace faceveil::av {
namespace {

constexpr int kMaxAacChannels = 8;
constexpr int kBitsPerSample = 2;       // 192 kbit/s for stereo at 48 kHz
constexpr float kLoudestSample = 1000;  // 60 dB over full scale

void** planes(AVFrame& samples) { return reinterpret_cast<void**>(samples.extended_data); }

}  // namespace

AudioConverter::AudioConverter(const AVStream& stream, const std::string& file)
    : failure_("cannot convert the sound of " + file),
      source_time_base_(stream.time_base),
      decoder_(stream, 1, file),
      resampler_(allocated(swr_alloc())) {
  const AVCodec* aac = avcodec_find_encoder(AV_CODEC_ID_AAC);
  if (aac == nullptr) throw Error(failure_ + ": this FFmpeg has no AAC encoder");
  const int channels = std::min(stream.codecpar->ch_layout.nb_channels, kMaxAacChannels);

  encoder_.reset(allocated(avcodec_alloc_context3(aac)));
  av_channel_layout_default(&encoder_->ch_layout, channels);
  // At a low rate AAC's one packet of lead-in would last for several frames.
  encoder_->sample_rate = stream.codecpar->sample_rate == 44'100 ? 44'100 : 48'000;
  encoder_->sample_fmt = AV_SAMPLE_FMT_FLTP;
  encoder_->time_base = {1, encoder_->sample_rate};
  encoder_->bit_rate = kBitsPerSample * channels * encoder_->sample_rate;
  encoder_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  check(avcodec_open2(encoder_.get(), aac, nullptr), failure_);
  waiting_.reset(allocated(av_audio_fifo_alloc(encoder_->sample_fmt, channels, 1)));
}

std::vector<Packet> AudioConverter::convert(const AVPacket* packet) {
  decoder_.send(packet);
  while (const Samples decoded = decoder_.receive()) {
    follow_clock(*decoded);
    resample(decoded.get());
  }
  const bool ending = packet == nullptr;
  if (ending && swr_is_initialized(resampler_.get()) != 0) resample(nullptr);

  std::vector<Packet> packets;
  while (av_audio_fifo_size(waiting_.get()) >= (ending ? 1 : encoder_->frame_size)) {
    const Samples samples = make_samples();
    samples->nb_samples = std::min(av_audio_fifo_size(waiting_.get()), encoder_->frame_size);
    check(av_frame_get_buffer(samples.get(), 0), failure_);
    check(av_audio_fifo_read(waiting_.get(), planes(*samples), samples->nb_samples), failure_);
    samples->pts = *time_;
    *time_ += samples->nb_samples;
    encode(samples.get(), packets);
  }
  if (ending) encode(nullptr, packets);
  return packets;
}

Samples AudioConverter::make_samples() const {
  Samples samples = make_frame();
  samples->format = encoder_->sample_fmt;
  samples->sample_rate = encoder_->sample_rate;
  check(av_channel_layout_copy(&samples->ch_layout, &encoder_->ch_layout), failure_);
  return samples;
}

// Time is kept by counting samples, except across a gap in the source.
void AudioConverter::follow_clock(const AVFrame& decoded) {
  if (decoded.pts == AV_NOPTS_VALUE) {
    time_ = time_.value_or(0);
    return;
  }
  const std::int64_t time = av_rescale_q(decoded.pts, source_time_base_, encoder_->time_base) -
                            av_audio_fifo_size(waiting_.get());
  if (!time_ || time > *time_ + encoder_->sample_rate / 10) time_ = time;
}

void AudioConverter::resample(AVFrame* decoded) {
  if (decoded != nullptr && decoded->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC) {
    av_channel_layout_default(&decoded->ch_layout, decoded->ch_layout.nb_channels);
  }
  const Samples samples = make_samples();
  int code = swr_convert_frame(resampler_.get(), samples.get(), decoded);
  if (code == AVERROR_INPUT_CHANGED) {
    swr_close(resampler_.get());
    code = swr_convert_frame(resampler_.get(), samples.get(), decoded);
  }
  check(code, failure_);
  // Damaged sound can decode to values, NaN among them, at which the AAC encoder gives up.
  for (int channel = 0; channel < samples->ch_layout.nb_channels; ++channel) {
    for (float& sample :
         std::span(static_cast<float*>(planes(*samples)[channel]), samples->nb_samples)) {
      if (std::abs(sample) <= kLoudestSample) continue;
      sample = 0;
      met_nonsense_ = true;
    }
  }
  check(av_audio_fifo_write(waiting_.get(), planes(*samples), samples->nb_samples), failure_);
}

void AudioConverter::encode(const AVFrame* samples, std::vector<Packet>& packets) {
  check(avcodec_send_frame(encoder_.get(), samples), failure_);
  for (;;) {
    Packet packet = make_packet();
    const int code = avcodec_receive_packet(encoder_.get(), packet.get());
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) return;
    check(code, failure_);
    packets.push_back(std::move(packet));
  }
}

}  // namespace faceveil::av
