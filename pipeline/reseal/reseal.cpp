// Copies a recording's samples, and seals its faces anew.
#include <map>

#include "faceveil/evidence.hpp"
#include "host/recording/layout.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/io/muxer.hpp"
#include "pipeline/reseal/grant.hpp"
#include "pipeline/restore/decrypt.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/restore/recording_file.hpp"
#include "pipeline/restore/restorer.hpp"
#include "pipeline/run/photo_summary.hpp"
#include "pipeline/seal/recorder.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

// The muxer writes the chapters and the timecode itself.
std::vector<const AVStream*> copied_streams(const RecordingFile& recording) {
  std::vector<const AVStream*> streams;
  for (const AVStream* stream : recording.file().streams()) {
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_DATA || stream == &recording.face_track())
      streams.push_back(stream);
  }
  return streams;
}

av::MuxerSetup muxing_of(const RecordingFile& recording, const OutputFile& output) {
  const bool hides_start = recording.hides_start();
  if (hides_start && output.is_pipe()) {
    throw UsageError(
        recording.file().name() +
        " is trimmed, and a copy in a pipe would show what the trim hides; name a file");
  }
  return {.container = &recording_container(output.path()),
          .with_faces = true,
          .hides_start = hides_start};
}

class Resealing {
 public:
  Resealing(Engine& engine, std::vector<SecretKey> keys, const std::vector<PublicKey>& recipients,
            const fs::path& input, const Output& output, const ResealOptions& options,
            const Observer& observer)
      : observer_(observer),
        overwrites_(output.overwrite && output.path != "-" && fs::is_regular_file(output.path)),
        choice_(options.tracks, options.range, display_name(input)),
        recording_(input, observer.stop, av::Demuxer::Edits::Raw),
        streams_(copied_streams(recording_)),
        opener_(engine, std::move(keys)),
        sealer_(engine, recipients),
        scheme_(recipients.front().scheme()),
        file_(output, inputs_of(input, options.person), {.warn = observer.warn}),
        extras_(recording_.file()),
        muxer_(file_, muxing_of(recording_, file_), streams_, extras_),
        progress_(observer, recording_.expected_frames()) {}

  void restrict_to(std::set<FaceKey> faces) { choice_.restrict_to(std::move(faces)); }

  VideoSummary run() {
    while (av::Packet packet = recording_.read()) {
      av::throw_if_stopped(observer_.stop);
      const auto place =
          std::ranges::find(streams_, recording_.file().streams()[packet->stream_index]);
      if (place != streams_.end() && !recording_.is_past_end(*packet))
        take(std::move(packet), static_cast<int>(place - streams_.begin()));
    }
    for (auto& [index, packet] : held_) write(*packet, index);
    VideoSummary summary = recording_.conclude(progress_.summary(), scheme_);
    choice_.warn_of_absences(observer_);
    muxer_.finish();
    file_.commit(summary.shortfall.empty() || replaces_no_more_than(summary.extent)
                     ? Completion::Whole
                     : Completion::Lacking);
    summary.bytes = muxer_.bytes();
    summary.outputs = {file_.path()};
    return summary;
  }

 private:
  // An older copy of the same cut recording may grant more faces, and must not be left beside it.
  bool replaces_no_more_than(const Extent& own) const try {
    if (!overwrites_) return false;
    const Extent older = inspect_video(file_.path()).extent;
    return !older.complete() && older.first == own.first && older.frames == own.frames;
  } catch (const Error&) {
    return false;
  }

  // A fragment starts where the durations before it end, and in a pipe only the next sample tells
  // a duration.
  void take(av::Packet packet, int index) {
    packet->duration = recording_.file().indexed_duration(*packet);
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    av::Packet& before = held_[index];
    if (before) {
      // ffmpeg's copies have a blank at the time of each subtitle.
      if (streams_[index]->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE &&
          packet->dts == before->dts)
        return;
      before->duration = std::max<std::int64_t>(av_sat_sub64(packet->dts, before->dts), 1);
      write(*before, index);
    }
    before = std::move(packet);
  }

  void write(AVPacket& packet, int index) {
    if (streams_[index] == &recording_.face_track()) return reseal(packet, index);
    muxer_.copy(packet, index, streams_[index]->time_base);
  }

  void reseal(const AVPacket& packet, int index) {
    const AVStream& track = recording_.face_track();
    const double tick = av_q2d(track.time_base);
    const PacketInfo info = parse_packet(av::bytes_of(packet));
    std::optional<OpeningFrame> opening = opener_.open(av::bytes_of(packet));
    // A frame that a trim has hidden was not meant to be handed on.
    const bool is_shown = opening && !is_cut_off(packet.pts, track.time_base);
    if (is_shown) {
      check_layout(info.frame);
      choice_.enter(info.frame, packet.pts * tick);
    }
    SealedFrame sealed = sealer_.seal(is_shown ? grant(sealer_, std::move(*opening).wait(), choice_)
                                               : grant_nothing(sealer_, info.frame));
    const host::Bytes bytes =
        sealed.packet({info.has_header, info.last, host::statement_in(av::bytes_of(packet), info)});
    const av::Packet fresh = av::make_packet();
    av::check(av_packet_copy_props(fresh.get(), &packet), "cannot copy a packet");
    fresh->data = const_cast<std::uint8_t*>(bytes.data());  // the muxer only reads it
    fresh->size = static_cast<int>(bytes.size());
    muxer_.copy(*fresh, index, track.time_base);
    if (is_shown) progress_.count(sealed.info(), info.last, packet.duration * tick, muxer_.bytes());
  }

  const Observer& observer_;
  bool overwrites_;
  FaceChoice choice_;
  RecordingFile recording_;
  const std::vector<const AVStream*> streams_;
  Opener opener_;
  Sealer sealer_;
  Scheme scheme_;
  OutputFile file_;
  av::Extras extras_;
  av::Muxer muxer_;
  ProgressCounter progress_;
  std::map<int, av::Packet> held_;  // by stream
};

VideoSummary reseal_photo(const std::vector<SecretKey>& keys,
                          const std::vector<PublicKey>& recipients, const fs::path& input,
                          const Output& output, const ResealOptions& options,
                          const Observer& observer) {
  const ConcealedPhoto photo(input);
  const image::Bytes visible = image::as_bytes(photo.file);
  if (const auto named = image::kind_named(output.path);
      output.path != "-" && named != image::kind_of(visible)) {
    throw UsageError(
        fmt::format("{}: the picture is copied, so end the name in .{}", display_name(output.path),
                    image::usual_extension(image::kind_of(visible).value_or(image::Kind::Jpeg))));
  }
  host::PhotoSecret secret = host::open_photo(keys, photo.sealed);
  OutputFile file(output, inputs_of(input, options.person), {.warn = observer.warn});
  host::PhotoInfo info = photo.info;
  info.scheme = recipients.front().scheme();
  ChosenFaces chosen;
  if (chooses_faces(options)) {
    // The original may hold the others in its thumbnail too, so the recipient gets only a picture.
    chosen = choose_faces(photo, secret.file, options, Mask::Solid, observer);
    const std::vector<std::uint8_t> picture = image::with_metadata(
        image::encode(*chosen.picture, image::Kind::Png, {}, file.name()), chosen.metadata);
    secret = {{picture.begin(), picture.end()}};
    info.extension = "png";
    info.is_derived = true;
    for (std::size_t index = 0; RecordInfo & face : info.faces)
      face.state = chosen.is_chosen[index++] ? FaceState::Derived : FaceState::Withheld;
  }
  const std::vector<std::uint8_t> whole = image::with_sealed_photo(
      visible, host::seal_photo(recipients, info, secret.file, secret.salt));
  file.write(whole);
  file.commit();
  VideoSummary summary = photo_summary(info, whole.size(), observer);
  summary.outputs = {file.path()};
  summary.person = std::move(chosen.person);
  return summary;
}

}  // namespace

VideoSummary reseal_video(Engine& engine, std::vector<SecretKey> keys,
                          const std::vector<PublicKey>& recipients, const fs::path& input,
                          const Output& output, const ResealOptions& options,
                          const Observer& observer) {
  check_recipients(recipients);
  if (options.person != nullptr && !options.tracks.empty())
    throw UsageError("give `person` or `track`, but not both");
  return naming_file(input, [&] {
    if (image::kind_of_file(input))
      return reseal_photo(keys, recipients, input, output, options, observer);
    recording_container(output.path);
    if (options.person == nullptr)
      return Resealing(engine, std::move(keys), recipients, input, output, options, observer).run();
    auto [found, frames] =
        find_person(engine, keys, input, {output}, *options.person, false, observer);
    const Observer second_half = as_half(observer, frames);
    Resealing resealing(engine, std::move(keys), recipients, input, output, options, second_half);
    resealing.restrict_to(std::move(found.faces));
    VideoSummary summary = resealing.run();
    summary.person = std::move(found.report);
    return summary;
  });
}

}  // namespace faceveil
