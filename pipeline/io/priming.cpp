#include "pipeline/io/priming.hpp"

#include <algorithm>
#include <array>

namespace faceveil::av {

// The AudioSpecificConfig of ISO/IEC 14496-3. Like a packet's header it describes only the core of
// HE-AAC, which has half the rate and, in version 2, one channel.
void complete_aac_parameters(AVCodecParameters& sound) {
  if (sound.codec_id != AV_CODEC_ID_AAC || sound.extradata_size > 0) return;
  constexpr std::array kRates = {96000, 88200, 64000, 48000, 44100, 32000, 24000,
                                 22050, 16000, 12000, 11025, 8000,  7350};
  constexpr int kLowComplexity = 2, kLastCore = 4, kHighEfficiency = 5, kVersion2 = 29;
  const int type = sound.profile + 1;
  const bool doubled = type == kHighEfficiency || type == kVersion2;
  const int rate = static_cast<int>(
      std::ranges::find(kRates, sound.sample_rate / (doubled ? 2 : 1)) - kRates.begin());
  const int channels = type == kVersion2 ? 1 : std::min(sound.ch_layout.nb_channels, 7);
  if (rate == std::ssize(kRates)) return;
  const int bits =
      (type >= 1 && type <= kLastCore ? type : kLowComplexity) << 11 | rate << 7 | channels << 3;
  av_freep(static_cast<void*>(&sound.extradata));
  sound.extradata =
      static_cast<std::uint8_t*>(allocated(av_mallocz(2 + AV_INPUT_BUFFER_PADDING_SIZE)));
  sound.extradata[0] = bits >> 8;
  sound.extradata[1] = bits & 0xFF;
  sound.extradata_size = 2;
}

Packet priming_packet(const AVCodecParameters& sound) {
  if (sound.codec_id != AV_CODEC_ID_AC3 && sound.codec_id != AV_CODEC_ID_EAC3) return nullptr;
  constexpr std::string_view kFailure = "cannot start a silent sound track";
  constexpr int kMaxChannels = 6;
  const AVCodec* codec = avcodec_find_encoder(sound.codec_id);
  if (codec == nullptr) check(AVERROR_ENCODER_NOT_FOUND, kFailure);
  const Codec encoder(allocated(avcodec_alloc_context3(codec)));
  av_channel_layout_default(&encoder->ch_layout,
                            std::min(sound.ch_layout.nb_channels, kMaxChannels));
  const bool usual = sound.sample_rate == 32'000 || sound.sample_rate == 44'100;
  encoder->sample_rate = usual ? sound.sample_rate : 48'000;
  encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
  encoder->time_base = {1, encoder->sample_rate};
  check(avcodec_open2(encoder.get(), codec, nullptr), kFailure);

  const Samples silence = make_frame();
  silence->format = encoder->sample_fmt;
  silence->nb_samples = encoder->frame_size;
  check(av_channel_layout_copy(&silence->ch_layout, &encoder->ch_layout), kFailure);
  check(av_frame_get_buffer(silence.get(), 0), kFailure);
  av_samples_set_silence(silence->extended_data, 0, silence->nb_samples,
                         silence->ch_layout.nb_channels, encoder->sample_fmt);
  Packet packet = make_packet();
  check(avcodec_send_frame(encoder.get(), silence.get()), kFailure);
  check(avcodec_receive_packet(encoder.get(), packet.get()), kFailure);
  packet->duration = encoder->frame_size;
  return packet;
}

}  // namespace faceveil::av
