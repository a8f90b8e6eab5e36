#include "pipeline/io/subtitles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "pipeline/io/retimer.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil::av {
namespace {

constexpr AVRational kMilliseconds = {1, 1000};
constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kDefaultCueMilliseconds = 3000;
constexpr std::size_t kMaxEventBytes = 16'000;  // an MP4 sample counts its text in 16 bits

// The text follows eight fields.
std::string_view text_of(std::string_view event) {
  for (int field = 0; field < 8; ++field) event.remove_prefix(event.find(',') + 1);
  return event;
}

Codec open_decoder(const AVStream& stream, const std::string& failure) {
  const AVCodec* codec = avcodec_find_decoder(stream.codecpar->codec_id);
  Codec decoder(allocated(avcodec_alloc_context3(codec)));
  check(avcodec_parameters_to_context(decoder.get(), stream.codecpar), failure);
  decoder->pkt_timebase = stream.time_base;
  check(avcodec_open2(decoder.get(), codec, nullptr), failure);
  return decoder;
}

Codec open_encoder(AVCodecID id, const AVCodecContext& decoder, const std::string& failure) {
  const AVCodec* codec = avcodec_find_encoder(id);
  Codec encoder(allocated(avcodec_alloc_context3(codec)));
  encoder->time_base = kMilliseconds;
  encoder->subtitle_header_size = decoder.subtitle_header_size;
  encoder->subtitle_header =
      static_cast<std::uint8_t*>(allocated(av_mallocz(decoder.subtitle_header_size + 1)));
  std::copy_n(decoder.subtitle_header, decoder.subtitle_header_size, encoder->subtitle_header);
  check(avcodec_open2(encoder.get(), codec, nullptr), failure);
  return encoder;
}

// Has no bytes if the event cannot be coded.
Packet encode(AVCodecContext& encoder, std::string event) {
  Packet packet = make_packet();
  constexpr std::string_view kFailure = "cannot write a subtitle";
  check(av_new_packet(packet.get(), static_cast<int>(16 * event.size() + 1024)), kFailure);
  AVSubtitleRect rect{.type = SUBTITLE_ASS, .ass = event.data()};
  AVSubtitleRect* rects[] = {&rect};
  const AVSubtitle subtitle{.num_rects = 1, .rects = rects};
  const int size =
      event.empty() ? 0 : avcodec_encode_subtitle(&encoder, packet->data, packet->size, &subtitle);
  av_shrink_packet(packet.get(), std::max(size, 0));
  forget_complaint();
  return packet;
}

}  // namespace

bool Subtitles::can_carry(const AVStream& stream) {
  const AVCodecDescriptor* codec = avcodec_descriptor_get(stream.codecpar->codec_id);
  return stream.codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE && codec != nullptr &&
         (codec->props & AV_CODEC_PROP_TEXT_SUB) != 0 && avcodec_find_decoder(codec->id) != nullptr;
}

Subtitles::Subtitles(const Demuxer& input, std::int64_t origin, const AVOutputFormat& container,
                     const Observer& observer)
    : name_(input.name()),
      observer_(&observer),
      origin_(av_rescale_q(origin, kMicroseconds, kMilliseconds)),
      has_gaps_(is_matroska(container)) {
  for (const AVStream* stream : input.streams()) {
    if (!can_carry(*stream)) continue;
    const std::string failure =
        fmt::format("{}: cannot convert the subtitles of stream {}", name_, stream->index);
    Codec decoder = open_decoder(*stream, failure);
    Codec encoder =
        open_encoder(has_gaps_ ? AV_CODEC_ID_SUBRIP : AV_CODEC_ID_MOV_TEXT, *decoder, failure);
    Parameters parameters(allocated(avcodec_parameters_alloc()));
    check(avcodec_parameters_from_context(parameters.get(), encoder.get()), failure);
    tracks_.emplace_back(*stream, std::move(parameters), kMilliseconds);
    sources_.push_back({stream->index, stream->time_base, std::move(decoder), std::move(encoder)});
    if (stream->codecpar->codec_id == AV_CODEC_ID_MOV_TEXT) sources_.back().latest_start = 0;
  }
}

void Subtitles::add(const AVPacket& packet) {
  const auto source = std::ranges::find(sources_, packet.stream_index, &Source::stream);
  if (source == sources_.end() || packet.size == 0 || packet.pts == AV_NOPTS_VALUE) return;
  AVSubtitle subtitle{};
  const Owner<AVSubtitle, avsubtitle_free> owner(&subtitle);
  int found = 0;
  const int code = avcodec_decode_subtitle2(source->decoder.get(), &subtitle, &found,
                                            const_cast<AVPacket*>(&packet));
  if (code < 0 && !std::exchange(warned_, true)) {
    warn(*observer_,
         fmt::format("{}: subtitles that cannot be read are dropped: {}", name_, describe(code)));
  }
  forget_complaint();

  constexpr std::int64_t kFarthest = std::int64_t{1} << 40;
  const auto milliseconds = [&](std::int64_t ticks) {
    return std::clamp(av_rescale_q(ticks, source->time_base, kMilliseconds), -kFarthest, kFarthest);
  };
  const std::int64_t start = milliseconds(packet.pts) - origin_;
  const std::lock_guard lock(mutex_);
  if (source->latest_start) source->latest_start = start;
  // FFmpeg 5 gives the packets of a fragmented file no duration.
  for (auto& [earlier, cue] : source->cues) cue.end = cue.end.value_or(start);
  for (const AVSubtitleRect* rect : std::span(subtitle.rects, subtitle.num_rects)) {
    if (rect->ass == nullptr || text_of(rect->ass).empty()) continue;
    Cue& cue = source->cues.emplace(start, Cue{{}, rect->ass})->second;
    if (packet.duration > 0) cue.end = start + milliseconds(packet.duration);
  }
}

std::vector<Packet> Subtitles::take_until(std::int64_t time, Moment moment) {
  time = av_rescale_q(time, kMicroseconds, kMilliseconds);
  std::vector<Packet> packets;
  const std::lock_guard lock(mutex_);
  for (std::size_t track = 0; track < sources_.size(); ++track) {
    while (Packet packet = next_sample(sources_[track], time, moment)) {
      packet->stream_index = static_cast<int>(track);
      if (packet->size == 0 && !has_gaps_) {
        check(av_grow_packet(packet.get(), 2), "cannot write a subtitle");
        std::fill_n(packet->data, 2, 0);  // the length of no text
      }
      if (packet->size > 0) packets.push_back(std::move(packet));
      if (moment == Moment::Opening) break;
    }
  }
  return packets;
}

// A sample is written once the pictures have passed its end, so that no cue can come too late.
Packet Subtitles::next_sample(Source& source, std::int64_t time, Moment moment) const {
  if (moment == Moment::Opening) source.written_until = time;
  const std::int64_t start = source.written_until;
  std::int64_t end = kNever;
  std::string event;
  for (auto cue = source.cues.begin(); cue != source.cues.end();) {
    if (cue->first > start) {
      end = std::min(end, cue->first);
      break;
    }
    const std::int64_t until = cue->second.end.value_or(
        moment == Moment::Closing ? cue->first + kDefaultCueMilliseconds : kNever);
    if (until <= start) {
      cue = source.cues.erase(cue);
      continue;
    }
    end = std::min(end, until);
    const std::string& more = cue++->second.event;
    if (event.size() + more.size() > kMaxEventBytes) continue;
    event += event.empty() ? more : fmt::format("\\N{}", text_of(more));
  }

  // Where nothing is known yet, the shortest of samples opens the track, or ends a cue for readers
  // that know no durations. It must not take the place of a cue that is still on its way.
  const bool next_is_due = moment == Moment::Running && source.latest_start.value_or(start) < start;
  const bool needs_sample =
      moment == Moment::Opening || (source.showing && event.empty() && !next_is_due);
  if (needs_sample && (end == kNever || event.empty())) end = start + 1;
  if (moment != Moment::Opening &&
      (end == kNever || (moment == Moment::Running ? end > time : start >= time))) {
    return nullptr;
  }
  source.showing = !event.empty();
  if (moment == Moment::Closing) end = std::min(end, time);
  source.written_until = std::min(end, start + 1000 * kLongestGapSeconds);
  Packet packet = encode(*source.encoder, event);
  packet->pts = packet->dts = start;
  packet->duration = source.written_until - start;
  packet->flags = AV_PKT_FLAG_KEY;
  return packet;
}

}  // namespace faceveil::av
