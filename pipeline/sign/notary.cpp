#include "pipeline/sign/notary.hpp"

#include <utility>

#include "pipeline/picture/orientation.hpp"

namespace faceveil {
namespace {

using Flags = host::StatementFields::Flags;

// So that a trim of 16 seconds or more keeps one.
constexpr std::uint64_t kCertificateEvery = 8;

}  // namespace

void UnsignedSamples::add(const AVStream& stream, const AVPacket& packet) {
  Track& track = tracks_[stream.index];
  track.time_base = stream.time_base;
  if (const auto sample = track.reader.read(stream, packet)) track.samples.push_back(*sample);
  if (stream.codecpar->codec_type != AVMEDIA_TYPE_VIDEO) return;
  orientation_ = Orientation::from_matrix(av::side_data(stream, AV_PKT_DATA_DISPLAYMATRIX)).exif();
  if (key_time_ == host::kNoKeyFrame && (packet.flags & AV_PKT_FLAG_KEY) != 0)
    key_time_ = in_microseconds(packet.pts, stream.time_base);
}

Notary::Notary(SigningKey key, bool is_series, std::function<bool()> expires)
    : key_(std::move(key)), is_series_(is_series), expires_(std::move(expires)) {
  host::fill_random(next_.series);
}

std::vector<std::uint8_t> Notary::witness(const Packet& packet, av::Muxer& muxer,
                                          UnsignedSamples& samples, const OutputFile& file,
                                          bool has_timecode) {
  const Sample own{packet.time, host::signed_part_of(packet.frame, packet.last)};
  const std::int64_t time = in_microseconds(packet.time, packet.time_base);
  const bool is_due =
      time - samples.signed_at_ >= (packet.key_frame ? kShortestStretch : kLongestStretch);
  samples.faces_.time_base = packet.time_base;
  if (packet.closes_file || !is_due) samples.faces_.samples.push_back(own);
  if (!packet.closes_file && !is_due) return {};

  host::Statement statement{next_};
  host::StatementFields& fields = statement.fields;
  // A key frame has ended a fragment, and belongs to the next stretch.
  muxer.when_read_back(
      packet.closes_file || !packet.key_frame,
      [&](const std::vector<av::TrackHeader>& headers) { cover(headers, samples, statement); });
  if (!packet.closes_file) samples.faces_.samples.push_back(own);
  samples.signed_at_ = time;
  if (opens_file_) fields.flags |= Flags::kOpensFile;
  if (packet.closes_file) fields.flags |= Flags::kClosesFile;
  if (packet.ends_series) fields.flags |= Flags::kEndsSeries;
  if (has_timecode) fields.flags |= Flags::kHasTimecode;
  if (expires_()) fields.flags |= Flags::kExpires;
  if (is_series_) fields.name = digest_of_name(file.path());
  fields.clock = wall_clock().time_since_epoch().count();
  fields.frame = packet.frame.index;
  fields.time = time;

  const bool with_certificate = opens_file_ || next_.number % kCertificateEvery == 0;
  next_.previous = statement.digest();
  ++next_.number;
  next_.segment += packet.closes_file ? 1 : 0;
  opens_file_ = packet.closes_file;
  return host::sign_message(key_, host::kStatementContext, statement.body(), with_certificate);
}

void Notary::cover(const std::vector<av::TrackHeader>& headers, UnsignedSamples& samples,
                   host::Statement& statement) {
  if (headers.size() > host::kMaxSignedTracks) {
    throw Error(fmt::format("a signed recording has at most {} tracks", host::kMaxSignedTracks));
  }
  for (int index = 0; index < std::ssize(headers); ++index) {
    const av::TrackHeader& header = headers[index];
    if (header.lists_chapters) {
      statement.fields.flags |= Flags::kHasChapters;
      continue;
    }
    auto& [time_base, covered, all, reader] =
        header.entry == "gpmd" ? samples.faces_ : samples.tracks_[index];
    host::SampleRange& range =
        statement.ranges.emplace_back(digest_of_track(header), covered, all.size(), time_base.den);
    if (all.empty()) continue;
    range.first_time = in_microseconds(all.front().time, time_base);
    range.last_time = in_microseconds(all.back().time, time_base);
    range.samples = digest_of_samples(all, time_base, covered, range.timescale);
    covered += all.size();
    all.clear();
  }
  statement.fields.key_time = std::exchange(samples.key_time_, host::kNoKeyFrame);
  statement.fields.orientation = samples.orientation_;
}

}  // namespace faceveil
