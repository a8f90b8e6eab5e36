#include "pipeline/sign/signature_check.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/recording/layout.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil {
namespace {

using host::SampleRange;
using host::Statement;
using StatementFlags = host::StatementFields::Flags;

// In microseconds. Each copy rounds the start of each track to a millisecond, and one without edit
// lists stretches a track's first sample by the delay of the other tracks.
constexpr std::int64_t kTimeSlack = 5'000, kMostStretch = 1'000'000;
constexpr std::int64_t kEndless = std::int64_t{1} << 60;

std::string hexadecimal(host::Bytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

[[noreturn]] void refuse_as_altered(std::string_view what) {
  throw Refused(fmt::format("it is not as it was signed: {}", what));
}

}  // namespace

// Times are in microseconds, and those of the statements: `offset_` is taken off the file's.
class SignatureCheck::Judge {
 public:
  Judge(const SignatureCheck& file, std::span<const host::SignedMessage> messages)
      : file_(file), input_(file.recording_.file()), faces_(file.recording_.face_track().index) {
    for (const host::SignedMessage& message : messages)
      statements_.push_back(Statement::parse(message.body));
    offset_ = time_of(faces_, file.statements_.back().place) - statements_.back().fields.time;
    has_start_ = file.faces_.front().index == 0 && earliest_time() + offset_ >= -kTimeSlack;
    has_end_ = statements_.back().has(StatementFlags::kClosesFile);
    from_ = has_start_ ? -kEndless : -offset_;
    until_ = has_end_ ? kEndless : statements_.back().fields.time;
  }

  Authenticity verdict(Signer signer) {
    check_chain();
    check_presentation();
    const std::vector<std::optional<int>> streams = match_tracks();
    for (std::size_t track = 0; track < streams.size(); ++track) follow(track, streams[track]);

    const host::StatementFields &first = statements_.front().fields,
                                &last = statements_.back().fields;
    Authenticity found{std::move(signer)};
    for (std::size_t place = 0; place < file_.faces_.size(); ++place) {
      const std::int64_t time = time_of(faces_, place);
      if (time < from_ - kTimeSlack || time >= until_ - kTimeSlack) continue;
      const auto& [index, clock] = file_.faces_[place];
      if (found.frames++ == 0) {
        found.first = index;
        found.from = clock.value_or(WallTime(std::chrono::microseconds(first.clock)));
      }
      found.until = clock.value_or(WallTime(std::chrono::microseconds(last.clock)));
    }
    SeriesPlace& place = found.place.emplace(hexadecimal(first.series), first.segment,
                                             std::bit_cast<std::uint64_t>(first.name),
                                             statements_.back().has(StatementFlags::kEndsSeries),
                                             statements_.back().has(StatementFlags::kExpires));
    if (from_ == -kEndless) place.follows = hexadecimal(first.previous);
    if (until_ == kEndless) place.ends_with = hexadecimal(statements_.back().digest());
    return found;
  }

  // Whether all is there and shown, even where no frame is.
  bool is_whole() const { return from_ == -kEndless && until_ == kEndless; }

 private:
  const AVStream& stream(int index) const { return *input_.streams()[index]; }

  std::int64_t time_of(int index, std::size_t place) const {
    const std::int64_t time =
        in_microseconds(file_.samples_[index][place].time, stream(index).time_base);
    return std::clamp(time, -kEndless / 4, kEndless / 4) - offset_;
  }

  // At which anything was shown, as the file was written.
  std::int64_t earliest_time() const {
    std::int64_t earliest = time_of(faces_, 0);
    for (const SampleRange& range : statements_.front().ranges) {
      if (range.count > 0)
        earliest = std::min(earliest, std::max<std::int64_t>(range.first_time, 0));
    }
    return earliest;
  }

  std::string kind_of(int index) const {
    if (index == faces_) return "the track of rectangles";
    const AVMediaType type = stream(index).codecpar->codec_type;
    if (type == AVMEDIA_TYPE_VIDEO) return "the picture";
    return type == AVMEDIA_TYPE_AUDIO ? "the sound" : "a subtitle";
  }

  void check_chain() const {
    const Statement& head = statements_.front();
    if (file_.faces_.front().index == 0 && !head.has(StatementFlags::kOpensFile))
      refuse_as_altered("its first signature is missing");
    for (std::size_t at = 0; at < statements_.size(); ++at) {
      const host::StatementFields& own = statements_[at].fields;
      const std::size_t place = file_.statements_[at].place;
      if (own.frame != file_.faces_[place].index ||
          std::abs(time_of(faces_, place) - own.time) >
              (own.frame == 0 ? kMostStretch : kTimeSlack)) {
        refuse_as_altered(fmt::format("frame {} is out of place", own.frame));
      }
      if (at == 0) continue;
      const Statement& before = statements_[at - 1];
      if (own.previous != before.digest() || own.segment != head.fields.segment ||
          own.tracks != head.fields.tracks) {
        refuse_as_altered(
            fmt::format("the signature in frame {} does not follow the one before", own.frame));
      }
    }
  }

  // What a player does may differ from what the boxes that are signed say, if there are others.
  void check_presentation() const {
    const AVStream& video = input_.video();
    const auto& headers = input_.track_headers();
    if (headers.size() != input_.streams().size() ||
        !std::ranges::all_of(headers, &av::TrackHeader::has_plain_boxes))
      refuse_as_altered("it is no plain MP4 file");
    const std::uint8_t orientation =
        Orientation::from_matrix(av::side_data(video, AV_PKT_DATA_DISPLAYMATRIX)).exif();
    if (orientation != statements_.front().fields.orientation)
      refuse_as_altered("its picture has been turned or mirrored");
  }

  // ffmpeg makes such tracks of the chapters and the timecode when it copies. No player shows them.
  bool may_be_unsigned(int index) const {
    const av::TrackHeader& header = input_.track_headers()[index];
    const Statement& head = statements_.front();
    if (stream(index).codecpar->codec_type != AVMEDIA_TYPE_DATA) return false;
    if (header.entry == "tmcd" && header.handler == "tmcd")
      return head.has(StatementFlags::kHasTimecode);
    const bool is_data = header.entry == "gpmd" && header.handler == "meta" && index != faces_;
    return head.has(StatementFlags::kHasChapters) &&
           (is_data || (header.lists_chapters && header.handler == "text"));
  }

  // The stream of each signed track. A copy leaves out one that has no samples.
  std::vector<std::optional<int>> match_tracks() const {
    const std::vector<SampleRange>& ranges = statements_.front().ranges;
    std::vector<std::optional<int>> streams(ranges.size());
    auto next = ranges.begin();
    for (int index = 0; index < std::ssize(file_.samples_); ++index) {
      if (may_be_unsigned(index)) continue;
      const av::TrackHeader& header = input_.track_headers()[index];
      next =
          std::ranges::find(next, ranges.end(), digest_of_track(header), &SampleRange::description);
      if (next == ranges.end())
        refuse_as_altered(
            fmt::format("stream {} has been added, or its parameters have been changed", index));
      if (!header.has_plain_edits)
        refuse_as_altered(fmt::format("an edit list rearranges stream {}", index));
      streams[next++ - ranges.begin()] = index;
    }
    return streams;
  }

  // Walks one track's ranges, and narrows the stretch that is authentic.
  void follow(std::size_t track, std::optional<int> index) {
    const std::span<const Sample> samples =
        index ? file_.samples_[*index] : std::span<const Sample>();
    const std::string kind = index ? kind_of(*index) : "a track";
    std::optional<std::size_t> next;
    if (has_start_) next = 0;
    bool needs_key = !has_start_ && index == input_.video().index;
    for (const Statement& statement : statements_) {
      const SampleRange& range = statement.ranges[track];
      if (range.count == 0) continue;
      const auto refuse = [&](std::string_view how) {
        refuse_as_altered(fmt::format(
            "{} before frame {} {}", kind,
            statement.fields.frame + (statement.has(StatementFlags::kClosesFile) ? 1 : 0), how));
      };
      if (!next) {
        // The samples that a trim has left of an earlier range are passed over.
        if (!index || samples.empty() || time_of(*index, 0) > range.first_time + kTimeSlack) {
          from_ = std::max(from_, std::min(range.last_time, statement.fields.time));
          continue;
        }
        next = locate(*index, range);
        if (!next) refuse("is missing or has been moved");
      }
      const std::size_t start = next.value_or(0);
      if (!index || range.count > samples.size() - start) {
        if (has_end_) refuse("is missing, wholly or in part");
        until_ = std::min(until_, range.first_time);
        break;
      }
      if (digest_of_samples(samples.subspan(start, range.count), stream(*index).time_base,
                            range.first, range.timescale) != range.samples) {
        refuse("has been changed");
      }
      next = start + range.count;
      const auto is_off = [&](std::size_t place, std::int64_t signed_time, bool is_very_first) {
        return std::abs(time_of(*index, place) - signed_time) >
               (is_very_first ? kMostStretch : kTimeSlack);
      };
      if (is_off(start, range.first_time, range.first == 0) ||
          is_off(*next - 1, range.last_time, range.first + range.count == 1))
        refuse("has been moved");
      // A picture is only as sure as those that it is decoded from.
      if (needs_key && statement.fields.key_time != host::kNoKeyFrame) {
        from_ = std::max(from_, statement.fields.key_time);
        needs_key = false;
      }
    }
    if (needs_key) from_ = kEndless;
    if (!index) return;
    note_hidden_start(*index);
    note_rest(*index, next);
  }

  std::optional<std::size_t> locate(int index, const SampleRange& range) {
    const std::vector<Sample>& samples = file_.samples_[index];
    const auto distance = [&](std::size_t place) {
      return std::abs(time_of(index, place) - range.first_time);
    };
    std::size_t found = 0;
    for (std::size_t place = 1; place < samples.size(); ++place) {
      if (distance(place) < distance(found)) found = place;
    }
    if (distance(found) > kTimeSlack) return std::nullopt;
    for (std::size_t place = 0; place < found; ++place) {
      if (samples[place].sets_parameters) from_ = kEndless;
      if (!samples[place].is_blank)
        from_ = std::max({from_, time_of(index, place) + 2 * kTimeSlack, range.first_time});
    }
    return found;
  }

  // A pause in one track's edit list can hide its samples and move none.
  void note_hidden_start(int index) {
    const double pause = input_.track_headers()[index].shown_from;
    const std::int64_t shown_from = std::llround(std::min(pause, 1e9) * 1e6) - offset_;
    for (std::size_t place = 0; place < file_.samples_[index].size(); ++place) {
      const std::int64_t time = time_of(index, place);
      if (pause > 0 && time >= 0 && time < shown_from - kTimeSlack)
        from_ = std::max(from_, shown_from);
    }
  }

  // The samples after the last that is signed, and what an edit list hides of the end.
  void note_rest(int index, std::optional<std::size_t> next) {
    const std::vector<Sample>& samples = file_.samples_[index];
    const std::optional<double> shown_until = input_.track_headers()[index].shown_until;
    const std::int64_t hidden_from =
        shown_until ? std::llround(std::min(*shown_until, 1e9) * 1e6) - offset_ : kEndless;
    for (std::size_t place = 0; place < samples.size(); ++place) {
      const std::int64_t time = time_of(index, place);
      const bool is_unsigned = place >= next.value_or(0);
      if (samples[place].is_blank || (!is_unsigned && time <= hidden_from + kTimeSlack)) continue;
      if (is_unsigned && has_end_ && next)
        refuse_as_altered(kind_of(index) + " has more than was signed");
      until_ = std::min(until_, time);
    }
  }

  const SignatureCheck& file_;
  const av::Demuxer& input_;
  int faces_;
  std::vector<Statement> statements_;
  std::int64_t offset_ = 0, from_, until_;
  bool has_start_, has_end_;
};

SignatureCheck::SignatureCheck(const RecordingFile& recording)
    : recording_(recording),
      samples_(recording.file().streams().size()),
      readers_(samples_.size()) {}

void SignatureCheck::add(const AVPacket& packet) {
  if (std::cmp_greater_equal(packet.stream_index, samples_.size()))
    refuse_as_altered("a track has been added");
  const AVStream& stream = *recording_.file().streams()[packet.stream_index];
  if (&stream != &recording_.face_track()) {
    if (const auto sample = readers_[stream.index].read(stream, packet))
      samples_[stream.index].push_back(*sample);
    return;
  }
  const PacketInfo info = parse_packet(av::bytes_of(packet));
  samples_[stream.index].push_back({packet.pts, host::signed_part_of(info.frame, info.last)});
  if (const host::Bytes statement = host::statement_in(av::bytes_of(packet), info);
      !statement.empty()) {
    statements_.push_back({{statement.begin(), statement.end()}, faces_.size()});
  }
  faces_.push_back({info.frame.index,
                    info.frame.capture ? std::optional(info.frame.capture->clock) : std::nullopt});
  has_last_ = info.last;
  has_commitments_ &= info.frame.has_commitments;
}

void SignatureCheck::conclude(const Trust& trust, VideoSummary& summary) const {
  if (!has_commitments_) throw Refused("it is not signed, or its signatures have been stripped");
  // A signer leaves no longer stretch without a statement, and none at the end.
  const AVStream& track = recording_.face_track();
  const std::vector<Sample>& packets = samples_[track.index];
  auto statement = statements_.begin();
  for (std::size_t place = 0, since = 0; place < packets.size(); ++place) {
    if (statement != statements_.end() && statement->place == place) {
      ++statement;
      since = place;
    } else if ((has_last_ && place + 1 == packets.size()) ||
               in_microseconds(av_sat_sub64(packets[place].time, packets[since].time),
                               track.time_base) >
                   kLongestStretch + (since == 0 ? kMostStretch : kTimeSlack)) {
      throw Refused(fmt::format(
          "its signatures have been stripped, or its times changed: frame {} should have one",
          faces_[place].index));
    }
  }

  Authenticity& found = summary.authenticity.emplace();
  bool is_whole = false;
  if (!statements_.empty()) {
    std::vector<host::SignedMessage> messages;
    messages.reserve(statements_.size());
    for (const Carried& carried : statements_) messages.emplace_back(carried.message);
    Signer signer = host::check_messages(trust, host::kStatementContext, messages);
    Judge judge(*this, messages);
    found = judge.verdict(std::move(signer));
    is_whole = judge.is_whole();
  }
  if (is_whole) return;
  const std::string vouched = found.frames == 0
                                  ? "no frame is signed"
                                  : fmt::format("only frames {} to {} are signed", found.first,
                                                found.first + found.frames - 1);
  summary.shortfall += summary.shortfall.empty() ? vouched : "; " + vouched;
}

}  // namespace faceveil
