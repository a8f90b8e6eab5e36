// decode → find faces → copy, mask and encode → seal and write

extern "C" {
#include <libavutil/parseutils.h>
}

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <set>
#include <thread>
#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/video.hpp"
#include "pipeline/detect/face_finder.hpp"
#include "pipeline/detect/given_regions.hpp"
#include "pipeline/detect/zones.hpp"
#include "pipeline/io/face_track.hpp"
#include "pipeline/live/broadcast.hpp"
#include "pipeline/live/publisher.hpp"
#include "pipeline/picture/face_codec.hpp"
#include "pipeline/run/stages.hpp"
#include "pipeline/run/warn.hpp"
#include "pipeline/seal/kept_people.hpp"
#include "pipeline/seal/photo.hpp"
#include "pipeline/seal/previewer.hpp"
#include "pipeline/seal/recorder.hpp"
#include "pipeline/seal/segment_names.hpp"
#include "pipeline/seal/supervisor.hpp"
#include "pipeline/source/reader.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

// Whatever waits in a queue adds to the delay of a live input.
constexpr std::size_t kQueueLength = 3, kLiveQueueLength = 1;

void check_times(const EncryptOptions& options) {
  const auto check = [](std::optional<double> seconds, double least, std::string_view flag) {
    constexpr double kMost = 1e8;
    if (!seconds || (*seconds >= least && *seconds <= kMost)) return;
    throw UsageError(fmt::format("{} takes from {} to {:.0f} seconds", flag, least, kMost));
  };
  check(options.duration_seconds, 0.001, "`duration`");
  check(options.segment_seconds, 0.1, "`segment`");
  check(options.input.timeout_seconds, 0.1, "`timeout`");
  check(options.input.reconnect_seconds, 0, "`reconnect`");
}

[[noreturn]] void refuse_recording(const std::string& name) {
  throw Error(name +
              " is a recording already, and another made from it would lack its sealed faces; "
              "'faceveil reseal' seals them for other keys; to conceal more, decrypt it first");
}

// Returns the input's name.
const std::string& unless_recording(const av::Demuxer& input) {
  if (input.picture_file() != nullptr && input.picture_file()->is_concealed())
    refuse_concealed_photo(input.name());
  for (const AVStream* stream : input.streams()) {
    if (av::is_named_face_track(*stream)) refuse_recording(input.name());
  }
  return input.name();
}

bool has_live_outputs(const EncryptOptions& options) {
  return !options.publish.empty() || !options.hls.empty();
}

// Cameras that share the cores gain nothing from threads, unless one core is too slow for them.
int camera_threads(const AVCodecParameters& picture, int most) {
  constexpr int kPixelsForEach = 1'000'000;
  return std::min(picture.width * picture.height / kPixelsForEach + 1, most);
}

class Encryption {
 public:
  Encryption(Engine& engine, const std::vector<PublicKey>& recipients, const fs::path& input,
             const Output& output, const EncryptOptions& options, const Observer& observer,
             Supervisor* supervisor = nullptr, std::unique_ptr<FaceFinder> finder = nullptr)
      : options_(options),
        observer_(observer),
        supervisor_(supervisor),
        output_(output),
        scheme_(recipients.front().scheme()),
        coding_(options.faces.value_or(FaceCoding::Lossless)),
        names_(options.segment_seconds ? std::optional(SegmentNames(output.path)) : std::nullopt),
        choice_(choose_detector(options.detection, observer)),
        inputs_(inputs_of_encryption(input, choice_, options)),
        regions_(options.regions, observer),
        card_(engine, observer),
        reader_(input, {engine.threads(), options.input, options.duration_seconds,
                        [this] { return must_stop(); }, &observer, names_.has_value(), &card_,
                        choice_.detector == Detector::YuNet, &omissions_}),
        name_(unless_recording(reader_.file())),
        live_(reader_.file().is_live()),
        repeatable_(reader_.file().is_repeatable()),
        low_delay_(!repeatable_ || output.path == "-" || has_live_outputs(options)),
        finder_(finder ? std::move(finder)
                       : make_face_finder(engine, choice_, options.detection,
                                          {.tick = av_q2d(reader_.time_base()),
                                           .first_number = regions_.first_free_track(),
                                           .lists_lost_tracks = supervisor == nullptr},
                                          observer)),
        extras_(reader_.file(), recording_container(output.path),
                {reader_.origin(), options.keep_location}, observer),
        segment_setup_{
            engine,
            recipients,
            {.options = options.encoding,
             .container = &recording_container(output.path),
             .time_base = reader_.time_base(),
             .frame_rate = reader_.frame_rate(),
             .threads = supervisor != nullptr
                            ? camera_threads(*reader_.file().video().codecpar, engine.threads())
                            : engine.threads(),
             .fragmented = true,
             // Noise is ciphertext, which would pile up behind a look-ahead.
             .low_delay = low_delay_ || options.mask == Mask::Noise,
             .regular_key_frames = options.sign.has_value(),
             .card = &card_},
            {&recording_container(output.path), true, low_delay_},
            extras_,
            observer,
            options.sign.has_value()},
        progress_(observer, expected_frames(), frame_sink()),
        recorder_(reader_.time_base(), low_delay_, progress_, card_, notary()),
        decoded_(stages_, live_ ? kLiveQueueLength : kQueueLength),
        searched_(stages_, live_ ? kLiveQueueLength : kQueueLength),
        coded_(stages_, kQueueLength) {
    if (live_ && !options.regions.regions.empty()) {
      throw UsageError(
          "`regions` counts frames, and a live input may drop some; `conceal` hides a fixed zone");
    }
    if (supervisor != nullptr && !live_)
      throw Error(name_ + " is a download and no camera; 'faceveil encrypt' takes those");
    if (supervisor != nullptr || has_live_outputs(options)) {
      broadcast_.emplace(options, output.overwrite,
                         supervisor != nullptr ? &supervisor->playlist() : nullptr,
                         extras_.sound.tracks(), observer);
      segment_setup_.muxing.tap = std::bind_front(&av::Broadcast::add, &*broadcast_);
    }
    if (names_ && !repeatable_) names_->skip_existing();
    omissions_.add_file(reader_.file(), extras_);
    std::set<int> unknown;
    for (const AVStream* stream : reader_.file().streams()) {
      if (stream->codecpar->codec_tag == av::kFaceTrackTag) unknown.insert(stream->index);
    }
    reader_.pass_other_packets_to([this, unknown](av::Packet packet) {
      if (unknown.contains(packet->stream_index) && av::is_face_packet(*packet))
        refuse_recording(name_);
      extras_.add(std::move(packet));
    });
  }

  VideoSummary run() {
    // A name that cannot be used is told before the wait for a camera's first frame.
    std::unique_ptr<OutputFile> file = names_ && names_->tells_time() ? nullptr : next_file({});
    Frame first = *reader_.read();
    if (supervisor_ != nullptr && first.capture) note_outage_before(*first.capture);
    if (!file) file = next_file(time_of_day(first));
    check_zones(options_.detection.keep, first.upright_size(), "`keep`");
    check_zones(options_.conceal, first.upright_size(), "`conceal`");
    warn_of_coding(av::pixel_format(*first.picture));
    extras_.take_timecode_of(*first.picture);
    std::shared_ptr<Segment> segment = start_segment(std::move(file), first, 0);
    segment->muxer.take_over_sound();
    stages_.run({[&] { decode(std::move(first)); }, [&] { find(); },
                 [&] { conceal(std::move(segment)); }, [&] { write(); }});
    VideoSummary done = summary();
    recorder_.commit(completion(done));
    if (broadcast_) broadcast_->end();
    return done;
  }

 private:
  std::optional<Notary> notary() const {
    if (!options_.sign) return std::nullopt;
    return Notary(*options_.sign, names_.has_value(),
                  [this] { return supervisor_ != nullptr && supervisor_->expires(); });
  }

  ProgressCounter::Sink frame_sink() {
    if (supervisor_ == nullptr) return {};
    return [this](const FrameInfo& frame, double seconds, std::uint64_t bytes) {
      supervisor_->note_frame(
          {frame, seconds, bytes, card_.log(), broadcast_ && broadcast_->is_publishing()});
    };
  }

  void note_outage_before(Capture& first) const {
    const std::optional<WallTime> until = supervisor_->recorded_until();
    if (!until) return;
    first.away_milliseconds = static_cast<std::uint32_t>(std::clamp<std::int64_t>(
        (first.clock - *until) / std::chrono::milliseconds(1), 1, UINT32_MAX));
  }

  // A viewer cannot take a file faster than it plays.
  void await_turn(const Frame& frame) const {
    const std::chrono::microseconds time(in_microseconds(frame.time, reader_.time_base()));
    while (std::chrono::steady_clock::now() < played_from_ + time && !must_stop())
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  bool must_stop() const {
    return stages_.stop_token().stop_requested() || (observer_.stop && observer_.stop());
  }

  // Only once the last frame has been read.
  bool was_interrupted() const {
    return repeatable_ && reader_.ending() == SourceReader::Ending::Stopped;
  }

  // Ctrl-C also ends the program that writes into a pipe, which then looks as if it were at its
  // end.
  Completion completion(const VideoSummary& done) const {
    if (was_interrupted()) return Completion::Interrupted;
    const bool stopped = !repeatable_ && observer_.stop && observer_.stop();
    return done.shortfall.empty() && !stopped ? Completion::Whole : Completion::Lacking;
  }

  std::uint64_t expected_frames() const {
    const std::uint64_t all = reader_.file().expected_frames();
    if (!options_.duration_seconds) return all;
    const std::uint64_t some = std::ceil(*options_.duration_seconds * av_q2d(reader_.frame_rate()));
    return all == 0 ? some : std::min(all, some);
  }

  void warn_of_coding(AVPixelFormat format) const {
    const FaceCodec codec = codec_for(coding_, format);
    if (codec == codec_for(coding_, AV_PIX_FMT_YUV420P)) return;
    warn(observer_, fmt::format("{}: faces are sealed {}, since `faces` {} cannot hold {} pixels",
                                name_, codec == FaceCodec::Raw ? "raw" : "lossless", name(coding_),
                                av_get_pix_fmt_name(format)));
  }

  // Of a file's frame: by its tag, or else as if it had been recorded from now on.
  WallTime time_of_day(const Frame& frame) const {
    if (frame.capture) return frame.capture->clock;
    std::int64_t tagged = 0;
    const std::string& tag = extras_.tags.at("creation_time");
    const bool has_tag = !tag.empty() && av_parse_time(&tagged, tag.c_str(), 0) >= 0;
    return (has_tag ? WallTime(std::chrono::microseconds(tagged)) : began_) +
           std::chrono::microseconds(in_microseconds(frame.time, reader_.time_base()));
  }

  std::unique_ptr<OutputFile> next_file(WallTime start) {
    const Naming naming = repeatable_ && !names_ ? Naming::EarlyIfFree : Naming::Early;
    auto file = std::make_unique<OutputFile>(
        names_ ? Output{names_->next(start), output_.overwrite} : output_, inputs_,
        OutputSetup{.naming = naming, .warn = observer_.warn});
    if (!repeatable_) file->keep();
    if (supervisor_ != nullptr) supervisor_->note_segment(file->path());
    return file;
  }

  // Segments end at multiples of their length, so that rounding to frames does not add up.
  std::shared_ptr<Segment> start_segment(std::unique_ptr<OutputFile> file, const Frame& first,
                                         std::int64_t start) {
    av::MuxerSetup& muxing = segment_setup_.muxing;
    muxing.start = start;
    if (first.capture) muxing.clock = first.capture->clock;
    if (options_.segment_seconds) {
      const std::int64_t length = std::llround(*options_.segment_seconds * reader_.time_base().den);
      const std::int64_t reached = start == 0 ? 0 : std::max(start, muxing.end);
      muxing.end = (reached / length + 1) * length;
    }
    return std::make_shared<Segment>(std::move(file), segment_setup_, first);
  }

  void decode(Frame first) {
    for (std::optional<Frame> frame = std::move(first); frame; frame = reader_.read()) {
      if (broadcast_ && !live_) await_turn(*frame);
      decoded_.push(std::move(*frame));
    }
    extras_.sound.finish();
    losses_ = reader_.close();
    decoded_.close();
  }

  void find() {
    FixedZones zones(options_.conceal);
    std::deque<Frame> found;
    const FaceFinder::Emit emit = [&](Frame frame) {
      regions_.add_to(frame);
      for (const Rect& zone : zones.in(frame)) frame.faces.push_back({zone});
      request_faces(frame);
      found.push_back(std::move(frame));
    };
    // The next frame's search then waits for this one's faces too, and saves a wait.
    const std::size_t lag = card_.is_open() && !low_delay_ ? 1 : 0;
    const auto hand_on = [&](std::size_t kept) {
      for (; found.size() > kept; found.pop_front()) searched_.push(std::move(found.front()));
    };
    while (std::optional<Frame> frame = decoded_.pop()) {
      card_.log().time(Stage::Detect, [&] { finder_->add(std::move(*frame), emit); });
      card_.note_detection(choice_.detector);
      hand_on(lag);
    }
    hand_on(0);
    regions_.check_all_used(!repeatable_ || !losses_.damage.empty() ||
                            reader_.ending() != SourceReader::Ending::Natural);
    searched_.close();
  }

  void conceal(std::shared_ptr<Segment> segment) {
    Previewer previewer(observer_);
    const Concealer::Setup setup{scheme_,
                                 options_.mask,
                                 coding_,
                                 card_.log(),
                                 [&](const Frame& masked) { previewer.show(masked); },
                                 options_.sign.has_value()};
    const auto emit = [&](Chunk chunk) {
      const std::size_t bytes = chunk.sealed_bytes();
      coded_.push({.chunk = std::move(chunk)}, bytes);
    };
    for (std::optional<Frame> frame = searched_.pop(); frame;) {
      if (!segment) segment = start_segment(next_file(time_of_day(*frame)), *frame, frame->time);
      coded_.push({.segment = segment});
      Concealer concealer(segment->sealer, segment->encoder, setup, emit);
      const Recorder::End end = conceal_segment(concealer, std::move(*frame));
      // After the input's last frame this waits for the stages before, which may yet fail.
      frame = searched_.pop();
      coded_.push({.end = end});
      segment.reset();
    }
    coded_.close();
  }

  Recorder::End conceal_segment(Concealer& concealer, Frame frame) {
    for (;; frame = *searched_.pop()) {
      const std::int64_t end = frame.time + frame.duration;
      const bool ends_input = frame.last;
      const bool ends_file = ends_input || end + frame.duration / 2 > segment_setup_.muxing.end;
      // An interrupted file's recording must not pass for all of it.
      frame.last = ends_file && !(ends_input && was_interrupted());
      frame.closes_file = ends_file;
      concealer.add(std::move(frame));
      if (!ends_file) continue;
      concealer.finish();
      if (ends_input && reader_.ending() == SourceReader::Ending::Natural) return {.last = true};
      return {end, ends_input};
    }
  }

  void write() {
    while (std::optional<Recorder::Item> item = coded_.pop()) recorder_.add(std::move(*item));
  }

  VideoSummary summary() const {
    VideoSummary summary = recorder_.summary();
    summary.detector = choice_.detector;
    summary.searched_for = describe_search(choice_.detector, options_.detection);
    summary.face_coding = coding_;
    summary.lost_tracks = finder_->lost_tracks();
    summary.kept_faces = finder_->kept_faces();
    summary.live = live_;
    summary.dropped_frames = losses_.dropped_frames;
    summary.shortfall = losses_.damage;
    summary.omitted = omissions_.all();
    if (losses_.hid_frames) summary.omitted.emplace_back("the frames that its edit list hides");
    if (omissions_.has_captions() &&
        !av::holds_captions(
            av::find_encoder(options_.encoding, *segment_setup_.muxing.container, false))) {
      summary.omitted.emplace_back("its closed captions");
    }
    if (was_interrupted()) {
      summary.shortfall = fmt::format("interrupted; the recording has frames 0 to {}, and no end",
                                      summary.extent.frames - 1);
    } else if (summary.shortfall.empty() && !live_ && extras_.sound.met_damage()) {
      summary.shortfall = "its sound is damaged";
    }
    if (!losses_.damage.empty() && !options_.regions.regions.empty()) {
      warn(observer_, name_ +
                          ": frames that cannot be decoded are not counted, so the `regions` after "
                          "one may miss their faces; watch the output");
    }
    if (losses_.clock_jumped) {
      warn(observer_, name_ + ": its clock jumps, and the recording leaves the jumps out");
    }
    if (losses_.hid_frames) {
      warn(observer_,
           name_ +
               ": the frames that its edit list hides are dropped, since they could show a face");
    }
    return summary;
  }

  const EncryptOptions& options_;
  const Observer& observer_;
  Supervisor* const supervisor_;
  const Output& output_;
  const WallTime began_ = wall_clock();
  const Scheme scheme_;
  const FaceCoding coding_;
  std::optional<SegmentNames> names_;
  const DetectorChoice choice_;
  const std::vector<fs::path> inputs_;
  GivenRegions regions_;
  Stages stages_;
  Card card_;
  Omissions omissions_;
  SourceReader reader_;
  const std::string name_;
  const bool live_, repeatable_, low_delay_;
  const std::unique_ptr<FaceFinder> finder_;
  av::Extras extras_;
  std::optional<av::Broadcast> broadcast_;
  const std::chrono::steady_clock::time_point played_from_ = std::chrono::steady_clock::now();
  Segment::Setup segment_setup_;
  Losses losses_;
  ProgressCounter progress_;
  Recorder recorder_;
  Queue<Frame> decoded_, searched_;
  Queue<Recorder::Item> coded_;
};

}  // namespace

void check_recording(const EncryptOptions& options, const fs::path& output) {
  av::check_encoding(options.encoding, recording_container(output));
  check_times(options);
  av::check_publishing(options);
  av::check_playlist_name(options.hls);
}

VideoSummary encrypt_supervised(Engine& engine, const std::vector<PublicKey>& recipients,
                                const fs::path& input, const Output& output,
                                const EncryptOptions& options, const Observer& observer,
                                Supervisor& supervisor) {
  check_recipients(recipients);
  check_recording(options, output.path);
  return Encryption(engine, recipients, input, output, options, observer, &supervisor).run();
}

VideoSummary encrypt_video(Engine& engine, const std::vector<PublicKey>& recipients,
                           const fs::path& input, const Output& output,
                           const EncryptOptions& options, const Observer& observer) {
  check_recipients(recipients);
  if (!options.keep_people.empty() && options.detection.detector == Detector::None)
    throw UsageError("`keep_person` is for the faces that a detector finds");
  if (image::kind_named(output.path)) {
    if (has_live_outputs(options)) throw UsageError("`publish` and `hls` are not for a photo");
    return encrypt_photo(engine, recipients, input, output, options, observer);
  }
  check_recording(options, output.path);
  if (options.keep_people.empty())
    return Encryption(engine, recipients, input, output, options, observer).run();
  const DetectorChoice choice = choose_detector(options.detection, {});
  if (!options.segment_seconds) {
    // Or the search would be for nothing.
    const OutputFile trial(output, inputs_of_encryption(input, choice, options));
  }
  auto found = std::make_unique<FirstReading>(engine, input, choice, options,
                                              GivenRegions(options.regions, {}).first_free_track(),
                                              as_half(observer, 0));
  const Observer second_half = as_half(observer, found->frames());
  return Encryption(engine, recipients, input, output, options, second_half, nullptr,
                    std::move(found))
      .run();
}

}  // namespace faceveil
