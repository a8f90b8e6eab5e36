#include "pipeline/io/soundtrack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/io/priming.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil::av {
namespace {

// Sound before time 0 is hidden. Packets that end within this of it stay, for the decoder's sake.
// Matroska cannot hide them, and would start that much before its picture.
constexpr AVRational kPreRoll = {1, 40}, kNoPreRoll = {0, 1};

constexpr std::size_t kMaxReadyBytes = std::size_t{16} << 20;
constexpr std::size_t kOverheadBytes = 512;  // of a packet that waits

// FFmpeg writes more codecs into MP4 than players read from it.
bool can_copy(AVCodecID codec, const AVOutputFormat& container) {
  switch (codec) {
    case AV_CODEC_ID_AAC:
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_ALAC:
    case AV_CODEC_ID_EAC3:
    case AV_CODEC_ID_MP2:
    case AV_CODEC_ID_MP3:
      return true;
    case AV_CODEC_ID_FLAC:
    case AV_CODEC_ID_OPUS:
      return std::string_view(container.name) != "mov";
    default:
      return false;
  }
}

// Mixing goes by where the loudspeakers stand.
bool can_mix_down(const AVChannelLayout& layout) {
  if (layout.nb_channels <= 8 || layout.order == AV_CHANNEL_ORDER_NATIVE) return true;
  AVChannelLayout usual{};
  av_channel_layout_default(&usual, layout.nb_channels);
  return layout.order == AV_CHANNEL_ORDER_UNSPEC && usual.order == AV_CHANNEL_ORDER_NATIVE;
}

}  // namespace

Soundtrack::Soundtrack(const Demuxer& input, std::int64_t origin, const AVOutputFormat& container,
                       const Observer& observer)
    : pre_roll_(is_matroska(container) ? kNoPreRoll : kPreRoll) {
  for (const AVStream* stream : input.streams()) {
    const AVCodecParameters& given = *stream->codecpar;
    if (given.codec_type != AVMEDIA_TYPE_AUDIO) continue;
    const std::string label = fmt::format("{}: sound stream {} ({})", input.name(), stream->index,
                                          avcodec_get_name(given.codec_id));
    const bool copy = can_copy(given.codec_id, container);
    if (given.sample_rate <= 0 || given.ch_layout.nb_channels <= 0 ||
        (!copy && avcodec_find_decoder(given.codec_id) == nullptr)) {
      warn(observer, label + " is dropped: FFmpeg cannot read it");
      continue;
    }
    if (!copy && !can_mix_down(given.ch_layout)) {
      warn(observer, fmt::format("{} is dropped: AAC holds 8 channels, and its {} have no places",
                                 label, given.ch_layout.nb_channels));
      continue;
    }

    Parameters parameters(allocated(avcodec_parameters_alloc()));
    std::unique_ptr<AudioConverter> converter;
    if (copy) {
      check(avcodec_parameters_copy(parameters.get(), &given), label);
      parameters->codec_tag = 0;
      complete_aac_parameters(*parameters);
    } else {
      converter = std::make_unique<AudioConverter>(*stream, input.name());
      check(avcodec_parameters_from_context(parameters.get(), &converter->encoder()), label);
      warn(observer, label + " is converted to AAC: the output cannot hold it");
    }
    const AVRational time_base = {1, parameters->sample_rate};
    tracks_.emplace_back(*stream, std::move(parameters), time_base);
    sources_.push_back({stream->index, stream->time_base,
                        av_rescale_q(origin, kMicroseconds, time_base), std::move(converter),
                        Retimer(time_base)});
  }
}

void Soundtrack::add(Packet packet) {
  const auto source = std::ranges::find(sources_, packet->stream_index, &Source::stream);
  if (source == sources_.end() || packet->size == 0) return;
  const std::size_t track = source - sources_.begin();
  if (source->converter) {
    for (Packet& coded : source->converter->convert(packet.get())) append(track, std::move(coded));
  } else {
    av_packet_rescale_ts(packet.get(), source->time_base, tracks_[track].time_base);
    append(track, std::move(packet));
  }
}

void Soundtrack::finish() {
  for (std::size_t track = 0; track < sources_.size(); ++track) {
    Source& source = sources_[track];
    if (source.converter) {
      for (Packet& coded : source.converter->convert(nullptr)) append(track, std::move(coded));
    }
    const std::lock_guard lock(ready_mutex_);
    if (!source.latest || source.latest->pts < 0) continue;
    ready_bytes_ += source.latest->size + kOverheadBytes;
    source.ready.push_back(std::move(source.latest));
  }
}

void Soundtrack::append(std::size_t track, Packet packet) {
  Source& source = sources_[track];
  const std::int64_t time = source.retimer.next(
      packet->pts == AV_NOPTS_VALUE ? packet->pts : av_sat_sub64(packet->pts, source.origin),
      packet->duration);
  packet->pts = packet->dts = time;
  packet->stream_index = static_cast<int>(track);
  packet->flags &= ~AV_PKT_FLAG_DISCARD;

  Packet previous = std::exchange(source.latest, std::move(packet));
  if (!previous || time <= -av_rescale_q(1, pre_roll_, tracks_[track].time_base)) return;
  previous->duration = time - previous->pts;
  std::unique_lock lock(ready_mutex_);
  ready_bytes_ += previous->size + kOverheadBytes;
  source.ready.push_back(std::move(previous));
  if (ready_bytes_ <= kMaxReadyBytes) return;
  lock.unlock();
  const std::lock_guard draining(drain_mutex_);
  if (drain_) drain_();
}

void Soundtrack::on_overflow(std::function<void()> drain) {
  const std::lock_guard lock(drain_mutex_);
  drain_ = std::move(drain);
}

bool Soundtrack::met_damage() const {
  return std::ranges::any_of(sources_, [](const Source& source) {
    return source.converter && source.converter->met_damage();
  });
}

std::vector<Packet> Soundtrack::take_until(std::int64_t time) {
  std::vector<Packet> packets;
  const std::lock_guard lock(ready_mutex_);
  for (std::size_t track = 0; track < sources_.size(); ++track) {
    std::deque<Packet>& ready = sources_[track].ready;
    while (!ready.empty() &&
           av_compare_ts(ready.front()->pts, tracks_[track].time_base, time, kMicroseconds) <= 0) {
      ready_bytes_ -= ready.front()->size + kOverheadBytes;
      packets.push_back(std::move(ready.front()));
      ready.pop_front();
    }
  }
  return packets;
}

}  // namespace faceveil::av
