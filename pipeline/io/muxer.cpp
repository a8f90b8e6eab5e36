#include "pipeline/io/muxer.hpp"

extern "C" {
#include <libavutil/timecode.h>
}

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "faceveil/error.hpp"
#include "pipeline/io/face_track.hpp"
#include "pipeline/io/priming.hpp"

namespace faceveil::av {
namespace {

constexpr int kPictureStream = 0;
constexpr int kFirstSoundStream = 1;
constexpr std::uint64_t kFragmentBytes = 16'000'000;
constexpr int kFragmentMilliseconds = 1000, kLowDelayMilliseconds = 200;
constexpr std::int64_t kEndOfTime = std::int64_t{1} << 60;

void set_fragments(Options& options, const MuxerSetup& setup) {
  const int milliseconds = setup.low_delay ? kLowDelayMilliseconds : kFragmentMilliseconds;
  options.set("flush_packets", "1");
  if (is_matroska(*setup.container)) {
    options.set("cluster_time_limit", std::to_string(milliseconds / 2));
    return;
  }
  // The trailer lists every fragment, and would take memory for as long as a camera runs.
  options.set("movflags", fmt::format("frag_keyframe+delay_moov+default_base_moof{}",
                                      setup.low_delay ? "+skip_trailer" : ""));
  options.set("frag_duration", std::to_string(1000 * milliseconds));
  options.set("frag_size", std::to_string(kFragmentBytes));
}

// Empty if the timecode does not suit that rate.
std::string later_timecode(const std::string& start, AVRational rate, std::int64_t microseconds) {
  AVTimecode timecode;
  char text[AV_TIMECODE_STR_SIZE] = "";
  if (!start.empty() &&
      av_timecode_init_from_string(&timecode, rate, start.c_str(), nullptr) >= 0) {
    timecode.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
    av_timecode_make_string(
        &timecode, text,
        static_cast<int>(av_rescale_q(microseconds, kMicroseconds, av_inv_q(rate))));
  }
  forget_complaint();
  return text;
}

}  // namespace

Muxer::Muxer(OutputFile& file, const MuxerSetup& setup, const Encoder& encoder, Extras& extras,
             ReadBack::Sink read_back)
    : output_(file),
      failure_("cannot write " + file.name()),
      setup_(setup),
      time_base_(encoder.time_base()),
      extras_(extras) {
  open(std::move(read_back));
  AVStream& pictures = add_stream();
  encoder.describe(pictures);
  if (pictures.codecpar->codec_id == AV_CODEC_ID_HEVC && !is_matroska(*setup.container)) {
    pictures.codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');  // the only one that Apple plays
  }
  add_tracks(extras.sound.tracks());
  for (const Track& track : extras.sound.tracks()) {
    // What an earlier segment has left behind would only be hidden.
    earliest_sound_.push_back(
        av_rescale_q(microseconds(setup.start) - AV_TIME_BASE / 2, kMicroseconds, track.time_base));
  }
  add_tracks(extras.subtitles.tracks());
  if (setup.with_faces) {
    AVStream& faces = add_stream();
    faces.codecpar->codec_type = AVMEDIA_TYPE_DATA;
    faces.codecpar->codec_id = AV_CODEC_ID_BIN_DATA;
    faces.codecpar->codec_tag = kFaceTrackTag;
    faces.time_base = time_base_;
    set_tags(faces.metadata, {{"handler_name", kFaceTrackHandler}});
  }
  write_header(pictures.avg_frame_rate);
}

Muxer::Muxer(OutputFile& file, const MuxerSetup& setup, const std::vector<const AVStream*>& models,
             Extras& extras)
    : output_(file),
      failure_("cannot write " + file.name()),
      setup_(setup),
      time_base_(kMicroseconds),
      extras_(extras) {
  open({});
  for (const AVStream* model : models) {
    AVStream& stream = add_stream();
    check(avcodec_parameters_copy(stream.codecpar, model->codecpar), failure_);
    stream.time_base = model->time_base;
    stream.disposition = model->disposition;
    stream.sample_aspect_ratio = model->sample_aspect_ratio;
    set_tags(stream.metadata, {{"language", tag(model->metadata, "language")},
                               {"handler_name", tag(model->metadata, "handler_name")}});
    for (const AVPacketSideData& data : all_side_data(*model))
      add_side_data(stream, data.type, {data.data, data.size});
  }
  write_header({});
}

void Muxer::open(ReadBack::Sink read_back) {
  const std::string url = output_.url();
  AVFormatContext* context = nullptr;
  check(avformat_alloc_output_context2(&context, setup_.container, nullptr, url.c_str()), failure_);
  context_.reset(context);
  check(avio_open(&context->pb, url.c_str(), AVIO_FLAG_WRITE), failure_);
  file_.reset(context->pb);
  if (read_back) context->pb = read_back_.emplace(*file_, std::move(read_back)).context();
  context->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;  // FLAC in MP4, before FFmpeg 6
  context->avoid_negative_ts = AVFMT_AVOID_NEG_TS_DISABLED;     // a shift would move the pictures
}

void Muxer::write_header(AVRational frame_rate) {
  AVFormatContext* context = context_.get();
  add_chapters();
  Tags tags = extras_.tags;
  if (setup_.start > 0) {
    tags["timecode"] = later_timecode(tags["timecode"], frame_rate, microseconds(setup_.start));
  }
  if (setup_.start > 0 || setup_.clock)
    tags["creation_time"] = setup_.clock ? precise_utc_text(*setup_.clock) : "";
  set_tags(context->metadata, tags);

  Options options;
  if (setup_.grows_in_view()) set_fragments(options, setup_);
  // As a tag, since ffmpeg cannot copy an MP4 file with a track of timecode.
  if (setup_.with_faces && !tags["timecode"].empty()) {
    options.set("write_tmcd", "0");
    check(av_dict_set(options.address(), "movflags", "+use_metadata_tags", AV_DICT_APPEND),
          failure_);
  }
  check(avformat_write_header(context, options.address()), failure_);
  // Fragments switch this off, though a delayed moov allows it. AAC from MPEG-TS needs it.
  context->flags |= AVFMT_FLAG_AUTO_BSF;
  // The muxer would put blank samples of no length between ours, and stretch one that ends a
  // fragment, which delays all later subtitles. It has taken the track's tag by now.
  for (AVStream* stream : std::span(context->streams, context->nb_streams)) {
    AVCodecID& codec = stream->codecpar->codec_id;
    if (codec == AV_CODEC_ID_MOV_TEXT) codec = AV_CODEC_ID_TEXT;
  }
}

Muxer::~Muxer() { release_sound(); }

AVStream& Muxer::add_stream() { return *allocated(avformat_new_stream(context_.get(), nullptr)); }

void Muxer::add_tracks(const std::vector<Track>& tracks) {
  for (const Track& track : tracks) {
    AVStream& stream = add_stream();
    check(avcodec_parameters_copy(stream.codecpar, track.parameters.get()), failure_);
    stream.time_base = track.time_base;
    stream.disposition = track.disposition;
    set_tags(stream.metadata, track.tags);
  }
}

void Muxer::add_chapters() {
  const std::int64_t start = microseconds(setup_.start), end = microseconds(setup_.end);
  for (const Chapter& given : extras_.chapters) {
    if (given.end <= start || given.start >= end || given.end < given.start) continue;
    auto* chapter = static_cast<AVChapter*>(allocated(av_mallocz(sizeof(AVChapter))));
    check(av_dynarray_add_nofree(static_cast<void*>(&context_->chapters),
                                 reinterpret_cast<int*>(&context_->nb_chapters), chapter),
          failure_);
    chapter->id = context_->nb_chapters;
    chapter->time_base = kMicroseconds;
    chapter->start = std::max(given.start, start) - start;
    chapter->end = std::min(given.end, end) - start;
    // MP4 loses the start of a chapter that has no title.
    set_tags(
        chapter->metadata,
        {{"title", given.title.empty() ? fmt::format("Chapter {}", chapter->id) : given.title}});
  }
}

void Muxer::set_tags(AVDictionary*& dictionary, const Tags& tags) const {
  for (const auto& [key, value] : tags) {
    if (!value.empty()) check(av_dict_set(&dictionary, key.c_str(), value.c_str(), 0), failure_);
  }
}

std::int64_t Muxer::microseconds(std::int64_t time) const {
  return time >= kEndOfTime ? kEndOfTime : av_rescale_q(time, time_base_, kMicroseconds);
}

void Muxer::take_over_sound() {
  if (std::exchange(has_sound_, true)) return;
  extras_.sound.on_overflow([this] {
    const std::lock_guard lock(mutex_);
    write_sound_until(microseconds(setup_.end) - 1);
  });
}

void Muxer::release_sound() {
  if (std::exchange(has_sound_, false)) extras_.sound.on_overflow({});
}

void Muxer::write_picture(Packet packet) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(opened_, true)) {
    write_subtitles_until(microseconds(setup_.start), Subtitles::Moment::Opening);
  }
  const std::int64_t time = packet->pts;
  write_sound_until(microseconds(time));
  write_subtitles_until(microseconds(time), Subtitles::Moment::Running);
  write(*packet, kPictureStream, time_base_);

  const bool overdue = setup_.low_delay && microseconds(time - setup_.start) > AV_TIME_BASE / 2;
  if (may_wait_for_sound_ && (overdue || bytes_ > 2 * kFragmentBytes)) {
    stop_waiting_for_sound();
  }
}

void Muxer::write_faces(std::span<const std::uint8_t> data, std::int64_t time,
                        std::int64_t duration) {
  const std::lock_guard lock(mutex_);
  const Packet packet = make_packet();
  packet->data = const_cast<std::uint8_t*>(data.data());  // av_write_frame only reads it
  packet->size = static_cast<int>(data.size());
  packet->pts = packet->dts = time;
  packet->duration = duration;
  packet->flags = AV_PKT_FLAG_KEY;
  write(*packet, static_cast<int>(context_->nb_streams) - 1, time_base_);
}

void Muxer::copy(AVPacket& packet, int stream, AVRational time_base) {
  write(packet, stream, time_base);
  if (may_wait_for_sound_ && bytes_ > 2 * kFragmentBytes) stop_waiting_for_sound();
}

void Muxer::when_read_back(bool all,
                           const std::function<void(const std::vector<TrackHeader>&)>& use) {
  const std::lock_guard lock(mutex_);
  ReadBack& stored = read_back_.value();
  all = all || stored.tracks().empty();
  if (may_wait_for_sound_) stop_waiting_for_sound();
  // The first may write only the header.
  for (int round = 0; all && round < 2; ++round)
    check_written(av_write_frame(context_.get(), nullptr));
  stored.catch_up();
  use(stored.tracks());
}

// The MP4 muxer keeps everything in memory until each track has had a packet, however late that is.
void Muxer::stop_waiting_for_sound() {
  may_wait_for_sound_ = false;
  const std::span streams(context_->streams, context_->nb_streams);
  if (is_matroska(*setup_.container) ||
      std::ranges::all_of(streams, [](AVStream* stream) { return stream->nb_frames > 0; })) {
    return;
  }
  prime_silent_tracks();
  check_written(av_write_frame(context_.get(), nullptr));
  // A track that starts after this keeps its time only as a discontinuity.
  check(av_opt_set(context_->priv_data, "movflags", "+frag_discont", 0), failure_);
}

void Muxer::prime_silent_tracks() {
  for (int index = 0; index < std::ssize(earliest_sound_); ++index) {
    const Track& track = extras_.sound.tracks()[index];
    if (context_->streams[kFirstSoundStream + index]->nb_frames > 0) continue;
    const Packet silence = priming_packet(*track.parameters);
    if (!silence) continue;
    silence->pts = silence->dts = av_rescale_q(setup_.start, time_base_, track.time_base);
    earliest_sound_[index] = silence->pts + silence->duration;
    write(*silence, kFirstSoundStream + index, track.time_base);
  }
}

void Muxer::write_sound_until(std::int64_t time) {
  for (const Packet& packet : extras_.sound.take_until(time)) {
    const int track = packet->stream_index;
    if (packet->pts < earliest_sound_[track]) continue;
    write(*packet, kFirstSoundStream + track, extras_.sound.tracks()[track].time_base);
  }
}

void Muxer::write_subtitles_until(std::int64_t time, Subtitles::Moment moment) {
  const int first = kFirstSoundStream + static_cast<int>(extras_.sound.tracks().size());
  for (const Packet& packet : extras_.subtitles.take_until(time, moment)) {
    const int track = packet->stream_index;
    write(*packet, first + track, extras_.subtitles.tracks()[track].time_base);
  }
}

void Muxer::write(AVPacket& packet, int stream, AVRational time_base) {
  if (setup_.tap) setup_.tap(*context_->streams[stream], packet, time_base);
  bytes_ += packet.size;
  packet.stream_index = stream;
  const std::int64_t start = av_rescale_q(setup_.start, time_base_, time_base);
  packet.pts -= start;
  packet.dts -= start;
  av_packet_rescale_ts(&packet, time_base, context_->streams[stream]->time_base);
  check_written(av_write_frame(context_.get(), &packet));
  if (read_back_) read_back_->catch_up();
  if (setup_.grows_in_view() && avio_tell(file_.get()) > 0) output_.publish();
}

void Muxer::check_written(int code) {
  if (code >= 0 || file_->error >= 0 || !output_.is_published()) {
    check(code, failure_);
    return;
  }
  output_.keep();
  throw Error(fmt::format("{}: {}; it is kept, and opens up to where it ends", failure_,
                          describe(file_->error)));
}

void Muxer::finish_extras(std::optional<std::int64_t> end) {
  if (std::exchange(extras_finished_, true)) return;
  release_sound();
  const std::lock_guard lock(mutex_);
  const std::int64_t time = microseconds(end.value_or(kEndOfTime));
  write_sound_until(time - 1);
  if (setup_.grows_in_view() && !is_matroska(*setup_.container)) prime_silent_tracks();
  write_subtitles_until(time, Subtitles::Moment::Closing);
}

void Muxer::finish(std::optional<std::int64_t> end) {
  finish_extras(end);
  const std::lock_guard lock(mutex_);
  check_written(av_write_trailer(context_.get()));
  avio_flush(context_->pb);
  avio_flush(file_.get());
  check_written(file_->error);
  bytes_ = std::max(avio_size(file_.get()), avio_tell(file_.get()));
  context_->pb = nullptr;
  check(avio_close(file_.release()), failure_);
}

}  // namespace faceveil::av
