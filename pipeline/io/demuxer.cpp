#include "pipeline/io/demuxer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <thread>
#include <tuple>
#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/packet.hpp"
#include "pipeline/io/spool.hpp"

namespace faceveil::av {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCutShort = "the file is cut short";

// A camera's packet is one of its own buffers, which goes when the camera does.
void detach(AVPacket& packet) {
  const Packet holder(allocated(av_packet_clone(&packet)));
  check(av_packet_make_writable(&packet), "cannot copy a packet");
}

bool is_moving_picture(const AVStream& stream) {
  return stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream.disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
}

auto prominence(const AVStream& stream) {
  return std::tuple((stream.disposition & AV_DISPOSITION_DEFAULT) != 0,
                    std::int64_t{stream.codecpar->width} * stream.codecpar->height);
}

}  // namespace

void check_picture_size(const std::string& file, int width, int height) {
  if (std::max(width, height) <= static_cast<int>(kMaxPictureSide)) return;
  throw Error(fmt::format("{0} has pictures of {1}x{2}; the limit is {3}x{3}", file, width, height,
                          kMaxPictureSide));
}

Demuxer::Demuxer(const fs::path& path, Edits edits, InputOptions options, Stop stop)
    : name_(display_name(path)),
      options_(std::move(options)),
      edits_(edits),
      input_(locate(path, options_.format)),
      stop_(stop ? std::move(stop) : [] { return false; }) {
  listen_to_log();
  static_cast<void>(heard_of_early_end());  // of another file
  if (kind() == InputKind::Url) url_.emplace(input_.address, name_, options_);
  if (const int code = open(true); code < 0) {
    const std::string cause = explain(code);
    // With a seekable MP4 file FFmpeg reads the index of every fragment first, and gives up if the
    // last is cut. Read as a stream, the fragments before it are still delivered.
    if (kind() != InputKind::File || open(false) < 0) fail_to_open(code, cause);
    damage_ = kCutShort;
  }
  if (picture_) {
    choose_video();
    return;
  }
  // FFmpeg would render a text file as a video of a terminal.
  if (std::string_view(context_->iformat->name) == "tty")
    throw Error(name_ + " is text, not video");
  for (const AVStream* stream : streams()) {
    stated_durations_.push_back(stream->duration);
    if (!is_moving_picture(*stream)) continue;
    check_picture_size(name_, stream->codecpar->width, stream->codecpar->height);
  }
  restart_timeout();
  if (const int code = avformat_find_stream_info(context_.get(), nullptr); code < 0) {
    throw Error(fmt::format("cannot read {}: {}", name_, explain(code)));
  }
  if (url_) {
    url_->note_chunks();
    forget_complaint();
  }
  if (heard_of_early_end()) damage_ = kCutShort;
  for (AVStream* stream : streams()) {
    // So says an AVI file that was written into a pipe.
    if (stream->nb_frames < (1 << 30) || std::string_view(context_->iformat->name) != "avi")
      continue;
    stream->nb_frames = 0;
    header_.has_unknown_duration = true;
  }
  if (header_.has_unknown_duration) context_->duration = AV_NOPTS_VALUE;
  stated_durations_.resize(streams().size());
  live_ = options_.live || (is_endless() && !(is_unsized_file() && outruns_the_clock()));
  choose_video();
}

int Demuxer::open(bool seekable) {
  Options options;
  if (input_.address.starts_with("rtsp")) options.set("rtsp_flags", "prefer_tcp");
  for (const auto& [key, value] : options_.settings) options.set(key.c_str(), value);
  if (edits_ != Edits::Apply) options.set("advanced_editlist", "0");
  // Or an MP4 file's unusual tags could not be named as lost.
  options.set("export_all", "1");
  options.set("export_xmp", "1");

  Owner<AVFormatContext, avformat_free_context> fresh(allocated(avformat_alloc_context()));
  if (url_ || kind() == InputKind::Device) {
    fresh->interrupt_callback = {
        [](void* self) { return static_cast<Demuxer*>(self)->must_give_up() ? 1 : 0; }, this};
  }
  if (edits_ == Edits::Raw) fresh->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
  if (kind() == InputKind::Device) fresh->flags |= AVFMT_FLAG_NONBLOCK;
  restart_timeout();
  if (const int code = open_bytes(*fresh, options, seekable); code < 0) return code;
  if (picture_) {
    fresh->pb = nullptr;
    picture_->describe(*fresh);
    context_.reset(fresh.release());
    return 0;
  }
  opened_at_ = Clock::now();
  if (url_) url_->guard(*fresh, options);
  // These are open already. Allowing no protocol keeps a playlist from opening what it lists.
  if (fresh->pb != nullptr) options.set("protocol_whitelist", "none");

  AVFormatContext* context = fresh.release();
  const int code =
      avformat_open_input(&context, input_.address.c_str(), input_.format, options.address());
  context_.reset(context);
  first_heard_ = Clock::now();
  for (const auto& [key, value] : options_.settings) {
    if (code < 0 || av_dict_get(*options.address(), key.c_str(), nullptr, 0) == nullptr) continue;
    throw UsageError(fmt::format("{} has no input option named '{}'", name_, key));
  }
  return code;
}

// Leaves the context without bytes if FFmpeg is to open them.
int Demuxer::open_bytes(AVFormatContext& context, Options& options, bool seekable) {
  if (kind() == InputKind::File) {
    check(avio_open(&context.pb, input_.address.c_str(), AVIO_FLAG_READ), "cannot read " + name_);
    file_.reset(context.pb);
    look_ahead(context);
    if (!seekable) context.pb->seekable = 0;
  } else if (kind() == InputKind::Pipe) {
    AVIOContext& bytes = *pipe_.emplace(input_, name_, stop_).context();
    context.pb = &bytes;
    look_ahead(context);
    if (picture_ || !Mp4Stream::starts(bytes)) return 0;
    context.pb = mp4_.emplace(bytes).context();
    header_ = mp4_->movie();
  } else if (url_ && url_->is_byte_stream()) {
    if (const int code = url_->open(context, options, connection_); code < 0) return code;
    context.pb = connection_.get();
    look_ahead(context);
    if (picture_ || corrected_) return 0;
    if (connection_->seekable != 0 || !Mp4Stream::starts(*connection_)) {
      context.pb = nullptr;
      url_->hand_over(std::move(connection_));
      return 0;
    }
    context.pb = mp4_.emplace(*connection_).context();
    header_ = mp4_->movie();
    if (mp4_->layout() != Mp4Stream::Layout::IndexLast) return 0;
    file_ = spool(*mp4_->context(), name_, [&] { restart_timeout(); });
    context.pb = file_.get();
    url_->note_chunks();
    const int end = url_->judge_end(connection_->error < 0 ? connection_->error : AVERROR_EOF);
    if (end != AVERROR_EOF) return end;
    look_ahead(context);
  }
  return 0;
}

// Takes from the context's bytes what FFmpeg would not, and may put others in their place.
void Demuxer::look_ahead(AVFormatContext& context) {
  if (edits_ != Edits::Apply) {
    if (image::kind_of(image::as_bytes(peek(*context.pb, image::kSignatureBytes)))) {
      throw Error(name_ + " is a picture and no recording; name a concealed photo as a file");
    }
    if (edits_ == Edits::Raw) header_ = ContainerHeader::read(*context.pb);
    return;
  }
  if (input_.format == nullptr) {
    picture_ = image::AsVideo::open(*context.pb, name_, kind() == InputKind::File);
  }
  if (picture_) return;
  header_ = ContainerHeader::read(*context.pb);
  if (header_.corrections.empty()) return;
  context.pb = corrected_.emplace(*context.pb, header_.corrections).context();
}

std::optional<Crop> Demuxer::crop() const {
  const auto place = std::ranges::count_if(
      streams().first(video_->index), [](AVStream* stream) { return is_moving_picture(*stream); });
  const auto found = header_.crops.find(static_cast<int>(place));
  return found == header_.crops.end() ? std::nullopt : std::optional(found->second);
}

// The new demuxer has not studied the streams as the first did, so it is to change no packet.
int Demuxer::resume_fragments() {
  mp4_->resume();
  Options options;
  options.set("protocol_whitelist", "none");
  if (edits_ != Edits::Apply) options.set("advanced_editlist", "0");
  AVFormatContext* context = allocated(avformat_alloc_context());
  context->pb = mp4_->context();
  context->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
  const int code = avformat_open_input(&context, "", context_->iformat, options.address());
  if (code >= 0) resumed_.reset(context);
  return code;
}

void Demuxer::fail_to_open(int code, const std::string& cause) const {
  if (stop_()) throw Error(std::string(kInterrupted));
  if (kind() == InputKind::Pipe && pipe_->context()->pos == 0) throw Error(name_ + " is empty");
  if (kind() == InputKind::Device ||
      (url_ && (code != AVERROR_INVALIDDATA || url_->lacks_a_part()))) {
    throw Error(fmt::format("cannot open {}: {}", name_, cause));
  }
  throw Error(name_ + " is not a video that FFmpeg can read, or is damaged: " + cause);
}

// What FFmpeg logs of a URL may quote it.
std::string Demuxer::explain(int code) const {
  if (url_) {
    std::string objection = url_->objection();
    forget_complaint();
    if (!objection.empty()) return objection;
  }
  if (Clock::now() <= deadline_) return describe(code);
  return fmt::format("nothing came for {} s", options_.timeout_seconds);
}

void Demuxer::restart_timeout() {
  if (kind() != InputKind::Url && kind() != InputKind::Device) return;
  deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                 std::chrono::duration<double>(options_.timeout_seconds));
}

bool Demuxer::is_playlist() const {
  const std::string_view format = context_->iformat->name;
  return format == "hls" || format == "dash";
}

bool Demuxer::is_endless() const {
  if (!url_) return kind() == InputKind::Device;
  const bool has_duration = context_->duration > 0;
  if (context_->pb == nullptr || is_playlist()) return !has_duration;
  if (avio_size(connection_ ? connection_.get() : context_->pb) > 0) return false;
  if (mp4_) return mp4_->layout() == Mp4Stream::Layout::Fragments;
  // The duration of an MP4 stream is that of its first fragment.
  return !has_duration || is_mp4();
}

bool Demuxer::is_mp4() const {
  return std::string_view(context_->iformat->name).starts_with("mov");
}

std::string_view Demuxer::hint_if_empty() const {
  return kind() == InputKind::Pipe && is_mp4()
             ? "; an MP4 file with its index at the end cannot be piped"
             : "";
}

// Nothing but a camera sends a series of JPEG pictures as one body.
bool Demuxer::is_unsized_file() const {
  return url_ && url_->is_unsized() && !is_playlist() &&
         std::string_view(context_->iformat->name) != "mpjpeg";
}

// How far the packets so far are ahead of a camera's.
double Demuxer::lead_seconds() const {
  const std::chrono::duration<double> waited = Clock::now() - opened_at_;
  return seconds_read_ - first_seconds_.value_or(0) - waited.count();
}

// Tells a download from a camera, by reading on for as long as it comes faster than it plays. A
// camera may do that at first, with what it has buffered, but it neither ends then nor gets far.
bool Demuxer::outruns_the_clock() {
  constexpr double kLongestBurstSeconds = 30, kLeastGainSeconds = 0.25, kMostIdleRounds = 4;
  constexpr std::size_t kMaxBytes = 256 << 20;
  constexpr std::chrono::seconds kRound{1};
  std::size_t held = 0;
  for (double lead = 0, idle_rounds = 0;;) {
    for (const Clock::time_point end = Clock::now() + kRound; Clock::now() < end;) {
      Packet packet = fetch();
      if (!packet) return damage_.empty();
      held += packet->size;
      read_ahead_.push_back(std::move(packet));
      if (lead_seconds() > kLongestBurstSeconds || held > kMaxBytes) return true;
    }
    const double before = std::exchange(lead, lead_seconds());
    idle_rounds = lead < before + kLeastGainSeconds ? idle_rounds + 1 : 0;
    // A download that is well ahead may dip for a moment.
    if (idle_rounds > std::clamp(lead / 4, 0.0, kMostIdleRounds)) return false;
  }
}

bool Demuxer::ended_as_download() const {
  const double slack = 1 + 0.05 * (seconds_read_ - first_seconds_.value_or(0));
  return url_->has_last_chunk() || std::abs(lead_seconds()) > slack;
}

std::uint64_t Demuxer::bytes() const {
  if (context_->pb == nullptr) return 0;
  return std::max(avio_size(context_->pb), avio_tell(context_->pb));
}

std::int64_t Demuxer::indexed_duration(const AVPacket& packet) const {
  AVStream& stream = *reader().streams[packet.stream_index];
  const AVIndexEntry* first = avformat_index_get_entry(streams()[packet.stream_index], 0);
  // FFmpeg may put a whole file's duration in place of a track's. That of a stream of fragments
  // grows as they come.
  const bool seekable = context_->pb != nullptr && context_->pb->seekable != 0;
  const std::int64_t length = seekable ? stated_durations_.at(stream.index) : stream.duration;
  return duration_from_index(stream, av_sat_add64(first != nullptr ? first->timestamp : 0, length),
                             packet);
}

void Demuxer::choose_video() {
  for (AVStream* stream : streams()) {
    if (!is_moving_picture(*stream)) continue;
    if (video_ == nullptr || prominence(*stream) > prominence(*video_)) video_ = stream;
  }
  if (video_ == nullptr) throw Error(name_ + " has no video stream");
  check_picture_size(name_, video_->codecpar->width, video_->codecpar->height);

  frame_rate_ = av_guess_frame_rate(context_.get(), video_, nullptr);
  if (frame_rate_.num <= 0 || frame_rate_.den <= 0) frame_rate_ = {25, 1};
  if (!is_repeatable()) return;
  if (video_->nb_frames > 0) {
    expected_frames_ = video_->nb_frames;
  } else if (context_->duration > 0) {
    expected_frames_ = av_rescale_q(context_->duration, kMicroseconds, av_inv_q(frame_rate_));
  }
}

int Demuxer::read_patiently(AVPacket& packet) {
  restart_timeout();
  for (;;) {
    int code = av_read_frame(&reader(), &packet);
    if (code >= 0 && context_->pb != nullptr) large_samples_.complete(*context_->pb, packet);
    if (code >= 0 && resumed_ && packet.duration <= 0) packet.duration = indexed_duration(packet);
    if (code == AVERROR(ENOMEM) && large_samples_.shorten_next(reader())) continue;
    if (code < 0 && mp4_ && mp4_->is_paused()) {
      code = resume_fragments();
      if (code >= 0) continue;
    }
    if (code != AVERROR(EAGAIN) || must_give_up()) return code;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

Packet Demuxer::read() {
  if (read_ahead_.empty()) return fetch();
  Packet packet = std::move(read_ahead_.front());
  read_ahead_.pop_front();
  return packet;
}

// The index has the times of decoding, and a key frame may be shown well after that.
void Demuxer::seek(std::int64_t time) {
  for (std::int64_t target = time;;) {
    check(av_seek_frame(context_.get(), video_->index, target, AVSEEK_FLAG_BACKWARD),
          "cannot seek in " + name_);
    ended_ = false;
    read_ahead_.clear();
    do {
      Packet packet = fetch();
      if (!packet) return;
      read_ahead_.push_back(std::move(packet));
    } while (read_ahead_.back()->stream_index != video_->index);
    const AVPacket& key = *read_ahead_.back();
    if (key.pts <= time || key.dts > target) return;
    target = key.dts - 1;
  }
}

Packet Demuxer::fetch() {
  if (picture_) return picture_->read();
  if (ended_) return nullptr;
  Packet packet = make_packet();
  int code = read_patiently(*packet);
  AVIOContext* source = context_->pb;
  int failure = source != nullptr && source->error != AVERROR_EOF ? source->error : 0;
  if (file_) check(failure, "cannot read " + name_);
  if (url_) url_->note_chunks();
  if (url_ && !file_ && !is_playlist() && source != nullptr && source->eof_reached != 0) {
    if (code == failure && code < 0) code = AVERROR_EOF;
    const int end = url_->judge_end(failure < 0 ? failure : AVERROR_EOF);
    failure = end == AVERROR_EOF ? 0 : end;
  }
  if (code == AVERROR(ENOMEM)) throw std::bad_alloc();
  if (heard_of_early_end()) damage_ = kCutShort;

  const bool corrupt = code >= 0 && (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
  const bool at_end = file_ ? avio_tell(source) >= avio_size(source)
                            : source != nullptr && source->eof_reached != 0;
  if (code < 0 || (corrupt && at_end)) {
    ended_ = true;
    if (failure < 0) {
      note_end(failure);
    } else if (code == AVERROR_EOF ? ends_early() : at_end) {
      damage_ = kCutShort;
    } else if (code != AVERROR_EOF || Clock::now() > deadline_) {
      note_end(code);
    }
    if (url_ && url_->lacks_a_part()) {
      const std::string objection = url_->objection();
      damage_ =
          "a part that it lists could not be fetched" + (objection.empty() ? "" : ": " + objection);
    }
    forget_complaint();
    return nullptr;
  }
  if (kind() == InputKind::Url) forget_complaint();
  if (kind() == InputKind::Device) detach(*packet);
  if (corrupt) damage_ = "the file has damaged packets";
  if (!live_ && packet->stream_index >= std::ssize(stated_durations_)) {
    const AVMediaType type = streams()[packet->stream_index]->codecpar->codec_type;
    if (type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO) {
      damage_ = "a stream of pictures or sound begins in the middle of the file, and is left out";
    }
  }

  const std::int64_t time = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
  if (time != AV_NOPTS_VALUE) {
    const double tick = av_q2d(streams()[packet->stream_index]->time_base);
    if (!first_seconds_) first_seconds_ = time * tick;
    seconds_read_ = std::max(seconds_read_, (static_cast<double>(time) + packet->duration) * tick);
  }
  return packet;
}

void Demuxer::note_end(int code) {
  damage_ = live_ ? explain(code) : "the file cannot be read to its end: " + explain(code);
}

// Some demuxers report a cut file as an ordinary end.
bool Demuxer::ends_early() const {
  if (live_) return false;
  std::int64_t unit = 0;
  if (av_opt_get_int(context_.get(), "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &unit) >= 0) {
    return unit > 0 && bytes() % unit != 0;
  }
  // The stated duration counts what an edit list hides, and a late track's wait twice.
  if (edits_ != Edits::Apply) return false;
  if (context_->duration_estimation_method != AVFMT_DURATION_FROM_STREAM) return false;
  const double slack = 0.25 + 2 / av_q2d(frame_rate_);
  return seconds_read_ + slack < context_->duration * av_q2d(kMicroseconds);
}

}  // namespace faceveil::av
