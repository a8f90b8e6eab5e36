// read and start opening → wait, decode and pair → restore, encode and write

#include "pipeline/restore/decrypt.hpp"

#include <fmt/format.h>

#include <chrono>
#include <utility>
#include <variant>

#include "faceveil/error.hpp"
#include "faceveil/recording.hpp"
#include "faceveil/video.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/person/search.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/restore/destination.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/restore/restorer.hpp"
#include "pipeline/restore/sheet.hpp"
#include "pipeline/run/progress_counter.hpp"
#include "pipeline/run/stages.hpp"
#include "pipeline/sign/signature_check.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// The first queue is also what keeps several frames in flight on a GPU.
constexpr std::size_t kRestoreQueueLength = 4;

// Ctrl-C also reaches the program that writes into a pipe, which needs time to close its recording.
constexpr std::chrono::seconds kGrace{3};

struct OpeningFaces {
  OpeningFrame pixels;
  std::int64_t time = 0, duration = 0;
  bool last = false;
};

class Decryption {
 public:
  Decryption(Engine& engine, std::vector<SecretKey> keys, const fs::path& input,
             const Output& output, const DecryptOptions& options, const Observer& observer,
             const FrameSink* sink = nullptr, const Trust* trust = nullptr)
      : observer_(observer),
        sink_(sink),
        trust_(trust),
        recording_(
            input, [this] { return must_stop(); },
            trust != nullptr ? av::Demuxer::Edits::Raw : av::Demuxer::Edits::Shift),
        pictures_(recording_.file().video()),
        opener_(engine, std::move(keys)),
        refusals_(options.keep_going),
        card_(engine, observer),
        pairing_(recording_.file(), engine.threads(), open_card(), refusals_,
                 [this](PairedFrame pair) { pairs_.push(std::move(pair)); }),
        choice_(options.tracks, options.range, display_name(input)),
        restorer_(choice_,
                  Orientation::from_matrix(av::side_data(pictures_, AV_PKT_DATA_DISPLAYMATRIX)),
                  refusals_),
        progress_(observer, recording_.expected_frames()) {
    const std::vector<fs::path> inputs = inputs_of(input, options.person);
    if (trust != nullptr) signatures_.emplace(recording_);
    OutputSetup setup{.is_private = true, .warn = observer.warn};
    if (options.sheet) {
      sheet_file_.emplace(*options.sheet, inputs, setup);
      sheet_.emplace(av_q2d(pictures_.time_base));
    }
    if (output.path.empty()) return;
    const bool grows = !recording_.file().is_repeatable() && !image::is_writable_name(output.path);
    if (grows) setup.naming = Naming::Early;
    file_.emplace(output, inputs, setup);
    file_->keep(grows);
    destination_ =
        make_destination(*file_, recording_, options.encoding, engine.threads(), card_, observer);
  }

  // Before the run: shows `search` each restored frame, or restores only the faces that it found.
  void watch(PersonSearch& search) { search_ = &search; }
  void restrict_to(std::set<FaceKey> faces) { choice_.restrict_to(std::move(faces)); }

  void divert(Excerpt excerpt, const MakeDestination& make) {
    destination_ = make(recording_, card_);
    if (excerpt.start > 0) recording_.seek(excerpt.start);
    // Sound may be stored a little behind its pictures.
    const std::int64_t slack = av_rescale_q(2, {1, 1}, pictures_.time_base);
    if (excerpt.length) read_until_ = excerpt.start + *excerpt.length + slack;
  }

  VideoSummary run() try {
    stages_.run({[&] { read(); }, [&] { pair_up(); }, [&] { write(); }});
    restorer_.finish();
    if (progress_.summary().extent.frames == 0) {
      if (!refusals_.first().empty()) throw Refused(refusals_.first());
      if (is_asked_to_stop()) throw Error(std::string(av::kInterrupted));
    }
    VideoSummary summary =
        recording_.conclude(progress_.summary(), scheme_.value_or(Scheme::NewHope1024));
    if (summary.shortfall.empty() && pairing_.met_damage()) {
      summary.shortfall = "the sealed faces are intact, but some pictures are damaged";
    }
    summary.refusal = refusals_.first();
    summary.damaged_faces = restorer_.damaged_faces();
    summary.damaged_frames = restorer_.damaged_frames();
    summary.withheld_faces = withheld_faces_;
    choice_.warn_of_absences(observer_);
    if (signatures_) signatures_->conclude(*trust_, summary);
    if (summary.authenticity) summary.authenticity->faces_checked = true;

    const bool stopped = !recording_.file().is_repeatable() && is_asked_to_stop();
    const bool whole = summary.shortfall.empty() && summary.refusal.empty() && !stopped;
    const Completion completion = whole ? Completion::Whole : Completion::Lacking;
    if (sheet_) sheet_->write(*sheet_file_, observer_);
    if (destination_) destination_->finish();
    if (file_) {
      file_->commit(completion);
      summary.bytes = destination_->bytes();
      summary.outputs = {file_->path()};
    }
    if (sheet_) sheet_file_->commit(completion);
    summary.stages = card_.log().report();
    return summary;
  } catch (const Refused&) {
    if (file_) file_->keep(false);
    throw;
  }

 private:
  using Item = std::variant<av::Packet, OpeningFaces, Refused>;

  Card& open_card() {
    if (sink_ != nullptr && sink_->device) {
      card_.open_device(*sink_->device);
    } else {
      card_.open_for(recording_.file());
    }
    return card_;
  }

  bool is_asked_to_stop() const { return observer_.stop && observer_.stop(); }

  // Only the reading thread asks.
  bool must_stop() {
    if (!asked_at_ && is_asked_to_stop()) asked_at_ = Clock::now();
    return stages_.stop_token().stop_requested() ||
           (asked_at_ && (!has_begun_ || Clock::now() - *asked_at_ > kGrace));
  }

  void read() {
    has_begun_ = true;
    while (av::Packet packet = recording_.read()) {
      if (recording_.file().is_repeatable() && is_asked_to_stop()) {
        throw Error(std::string(av::kInterrupted));
      }
      if (signatures_) signatures_->add(*packet);
      if (packet->stream_index == recording_.face_track().index) {
        start_opening(*packet);
        if (read_until_ && packet->pts >= *read_until_) break;
      } else if (packet->stream_index == pictures_.index) {
        items_.push(std::move(packet));
      } else if (destination_) {
        destination_->add_other(std::move(packet));
      }
    }
    if (destination_) destination_->add_other(nullptr);
    items_.close();
  }

  void start_opening(AVPacket& packet) {
    std::optional<OpeningFrame> frame = open(av::bytes_of(packet));
    if (!frame) return;
    if (!scheme_) scheme_ = parse_packet(av::bytes_of(packet)).scheme;
    av_packet_rescale_ts(&packet, recording_.face_track().time_base, pictures_.time_base);
    items_.push(
        OpeningFaces{std::move(*frame), packet.pts, packet.duration, opener_.extent().has_end},
        packet.size);
  }

  // A packet that is refused for following a gap opens at the second try.
  std::optional<OpeningFrame> open(std::span<const std::uint8_t> packet) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        std::optional<OpeningFrame> frame = opener_.open(packet);
        if (frame) check_layout(frame->info());
        return frame;
      } catch (const Refused& refusal) {
        if (!refusals_.keeps_going()) throw;
        items_.push(refusal);
        opener_.resume();
      }
    }
    return std::nullopt;
  }

  void pair_up() {
    while (std::optional<Item> item = items_.pop()) {
      if (auto* faces = std::get_if<OpeningFaces>(&*item)) {
        Salvage opened =
            card_.log().time(Stage::Open, [&] { return std::move(faces->pixels).salvage(); });
        card_.note_cipher(Stage::Open, *scheme_);
        FrameInfo info = opened.frame.info();
        for (const std::size_t face : opened.damaged) {
          pairing_.refuse(fmt::format("face {} of frame {} has been altered", face, info.index));
        }
        pairing_.add_faces(
            {std::move(info), std::move(opened), faces->time, faces->duration, faces->last});
      } else if (const auto* refusal = std::get_if<Refused>(&*item)) {
        pairing_.refuse(refusal->what());
      } else {
        pairing_.add_picture(std::get<av::Packet>(std::move(*item)));
      }
    }
    pairing_.finish();
    pairs_.close();
  }

  void write() {
    const double tick = av_q2d(pictures_.time_base);
    while (std::optional<PairedFrame> pair = pairs_.pop()) {
      std::vector<Region> regions = upright_regions(pair->faces.info);
      withheld_faces_ +=
          std::ranges::count(pair->faces.info.records, FaceState::Withheld, &RecordInfo::state);
      choice_.enter(pair->faces.info, pair->faces.time * tick);
      Frame frame = card_.log().time(Stage::Paste, [&] { return restorer_.restore(*pair); });
      card_.log().note(Stage::Paste, is_on_card(*frame.picture));
      if (search_ != nullptr || sheet_) frame.picture = on_host(*frame.picture);
      const OpenedFaces& faces = pair->faces;
      if (search_ != nullptr) search_->add(frame, faces.info);
      if (sheet_) sheet_->add(frame, faces.info);
      if (destination_) {
        destination_->add(std::move(frame));
      } else if (sink_ != nullptr) {
        frame.time = av_rescale_q(frame.time, pictures_.time_base, av::kMicroseconds);
        sink_->take(card_, std::move(frame), std::move(regions));
      }
      progress_.count(faces.info, faces.last, faces.duration * tick,
                      destination_ ? destination_->bytes() : 0);
    }
  }

  const Observer& observer_;
  const FrameSink* sink_;
  const Trust* trust_;
  Stages stages_;
  std::optional<Clock::time_point> asked_at_;
  bool has_begun_ = false;
  std::optional<std::int64_t> read_until_;
  RecordingFile recording_;
  const AVStream& pictures_;
  Opener opener_;
  std::optional<Scheme> scheme_;
  Refusals refusals_;
  Card card_;
  Queue<Item> items_{stages_, kRestoreQueueLength};
  Queue<PairedFrame> pairs_{stages_, kRestoreQueueLength};
  Pairing pairing_;
  FaceChoice choice_;
  Restorer restorer_;
  ProgressCounter progress_;
  std::optional<OutputFile> file_, sheet_file_;
  std::unique_ptr<Destination> destination_;
  std::optional<Sheet> sheet_;
  PersonSearch* search_ = nullptr;
  std::optional<SignatureCheck> signatures_;
  std::uint64_t withheld_faces_ = 0;
};

}  // namespace

// Whose a face is may be known only from later frames, and clear faces have no place in a temporary
// file. So the recording is opened twice: to search it, and to write.
std::pair<PersonSearch::Result, std::uint64_t> find_person(Engine& engine,
                                                           const std::vector<SecretKey>& keys,
                                                           const fs::path& input,
                                                           std::initializer_list<Output> outputs,
                                                           Person& person, bool keep_going,
                                                           const Observer& observer) {
  if (av::locate(input, "").kind != av::InputKind::File) {
    throw UsageError(fmt::format("`person` reads a recording twice, so save {} as a file first",
                                 display_name(input)));
  }
  for (const Output& each : outputs) {
    if (each.path.empty()) continue;
    const OutputFile trial(each, inputs_of(input, &person));  // or the search would be for nothing
  }
  PersonSearch search(person);
  const Observer first_half = as_half(observer, 0);
  Decryption reading(engine, keys, input, {}, {.keep_going = keep_going}, first_half);
  reading.watch(search);
  const VideoSummary summary = reading.run();
  PersonSearch::Result found = std::move(search).finish();
  require_person(found, person, display_name(input), summary);
  return {std::move(found), summary.extent.frames};
}

VideoSummary verify_with_signature(Engine& engine, const Trust& trust, std::vector<SecretKey> keys,
                                   const fs::path& input, const Observer& observer) {
  return Decryption(engine, std::move(keys), input, {}, {}, observer, nullptr, &trust).run();
}

VideoSummary decrypt_video(Engine& engine, std::vector<SecretKey> keys, const fs::path& input,
                           const Output& output, const DecryptOptions& options,
                           const Observer& observer) {
  if (options.sheet) {
    image::require_png_name(options.sheet->path, "sheet");
    if (fs::absolute(options.sheet->path).lexically_normal() ==
        fs::absolute("." / output.path).lexically_normal()) {
      throw UsageError("the sheet and the output need different names");
    }
  }
  if (output.path.empty() && !options.sheet) throw UsageError("give `output`, `sheet`, or both");
  if (options.person != nullptr && !options.tracks.empty()) {
    throw UsageError("give `person` or `track`, but not both");
  }
  return naming_file(input, [&] {
    if (image::kind_of_file(input)) return decrypt_photo(keys, input, output, options, observer);
    if (!output.path.empty()) check_destination(output.path, options.encoding);
    if (options.person == nullptr)
      return Decryption(engine, std::move(keys), input, output, options, observer).run();
    auto [found, frames] =
        find_person(engine, keys, input, {output, options.sheet.value_or(Output())},
                    *options.person, options.keep_going, observer);
    const Observer second_half = as_half(observer, frames);
    Decryption writing(engine, std::move(keys), input, output, options, second_half);
    writing.restrict_to(std::move(found.faces));
    VideoSummary summary = writing.run();
    summary.person = std::move(found.report);
    return summary;
  });
}

VideoSummary restore_frames(Engine& engine, std::vector<SecretKey> keys, const fs::path& input,
                            const DecryptOptions& options, const Observer& observer,
                            const FrameSink& sink) {
  return naming_file(input, [&] {
    return Decryption(engine, std::move(keys), input, {}, options, observer, &sink).run();
  });
}

void restore_excerpt(Engine& engine, std::vector<SecretKey> keys, const fs::path& input,
                     Excerpt excerpt, const Observer& observer, const MakeDestination& make) {
  naming_file(input, [&] {
    Decryption decryption(engine, std::move(keys), input, {}, {}, observer);
    decryption.divert(excerpt, make);
    return decryption.run();
  });
}

VideoSummary verify_video(Engine& engine, std::vector<SecretKey> keys, const fs::path& input,
                          bool keep_going, const Observer& observer) {
  return naming_file(input, [&] {
    if (image::kind_of_file(input)) return decrypt_photo(keys, input, {}, {}, observer);
    return Decryption(engine, std::move(keys), input, {}, {.keep_going = keep_going}, observer)
        .run();
  });
}

}  // namespace faceveil
