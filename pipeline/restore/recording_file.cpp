#include "pipeline/restore/recording_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "faceveil/error.hpp"
#include "pipeline/io/face_track.hpp"
#include "pipeline/restore/pairing.hpp"

namespace faceveil {
namespace {

// Ciphertext is 18 times the faces, and all other fields together are far less than the faces.
constexpr std::size_t kMaxPacketBytes = 19 * kMaxFaceBytesPerFrame;

void check_packet_size(std::size_t bytes) {
  if (bytes <= kMaxPacketBytes) return;
  throw Refused(fmt::format("a packet claims {} bytes; the limit is {}", bytes, kMaxPacketBytes));
}

}  // namespace

// A cut may hide the packet that has the header, so edit lists only shift. A stream is silent for
// as long as its camera is away, so it is waited for.
RecordingFile::RecordingFile(const std::filesystem::path& path, av::Stop stop,
                             av::Demuxer::Edits edits)
    : file_(path, edits, {.timeout_seconds = 1e8}, std::move(stop)) {
  for (AVStream* stream : file_.streams()) {
    // FFmpeg knows the chapters' track from one of subtitles only if it can seek.
    if (stream->codecpar->codec_tag == MKTAG('t', 'e', 'x', 't')) {
      stream->codecpar->codec_type = AVMEDIA_TYPE_DATA;
      stream->discard = AVDISCARD_ALL;
    }
    if (recognised_ || stream->codecpar->codec_tag != av::kFaceTrackTag) continue;
    face_track_ = stream;
    recognised_ = av::is_named_face_track(*stream);
  }
  if (face_track_ == nullptr) fail_without_track();
  // Most files list all their packets up front, so that FFmpeg need not read one to have it
  // refused.
  for (int index = 0; index < avformat_index_get_entries_count(face_track_); ++index) {
    check_packet_size(av::sample_size(*avformat_index_get_entry(face_track_, index)));
  }
}

std::uint64_t RecordingFile::expected_frames() const {
  return file_.is_repeatable() ? avformat_index_get_entries_count(face_track_) : 0;
}

bool RecordingFile::ends_properly() const {
  const AVIndexEntry* last =
      avformat_index_get_entry(face_track_, avformat_index_get_entries_count(face_track_) - 1);
  if (last == nullptr || !file_.damage().empty()) return false;
  std::vector<std::uint8_t> packet(av::sample_size(*last));
  return std::ifstream(file_.name(), std::ios::binary)
             .seekg(last->pos)
             .read(reinterpret_cast<char*>(packet.data()), std::ssize(packet)) &&
         parse_packet(packet).last;
}

bool RecordingFile::hides_start() const {
  const AVIndexEntry* first = avformat_index_get_entry(face_track_, 0);
  return first != nullptr && is_cut_off(first->timestamp, face_track_->time_base);
}

bool RecordingFile::is_past_end(const AVPacket& packet) const {
  const AVStream& stream = *file_.streams()[packet.stream_index];
  // Faces are shown for as long as their pictures are.
  const int index = &stream == face_track_ ? file_.video().index : stream.index;
  if (index >= std::ssize(file_.track_headers())) return false;
  const std::optional<double> end = file_.track_headers()[index].shown_until;
  return end && packet.dts * av_q2d(stream.time_base) > *end + av_q2d(kPairingTolerance);
}

av::Packet RecordingFile::read() {
  av::Packet packet = file_.read();
  if (!packet) return packet;
  const AVStream& stream = *file_.streams()[packet->stream_index];
  if (packet->duration <= 0 &&
      (&stream == face_track_ || stream.codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE)) {
    packet->duration = file_.indexed_duration(*packet);
  }
  if (&stream != face_track_) return packet;
  check_packet_size(packet->size);
  if (!recognised_ && !av::is_face_packet(*packet)) fail_without_track();
  recognised_ = true;
  return packet;
}

VideoSummary RecordingFile::conclude(VideoSummary counts, Scheme scheme) const {
  const Extent& extent = counts.extent;
  if (extent.frames == 0) {
    throw Error(file_.name() + " has no frame that can be opened: it is cut too short, or its " +
                "picture and its sealed faces no longer have the same times" +
                std::string(file_.hint_if_empty()));
  }
  if (!extent.complete()) {
    counts.shortfall = fmt::format(
        "the recording lacks {}; frames {} to {} are present",
        extent.has_start() ? "its end" : (extent.has_end ? "its start" : "its start and its end"),
        extent.first, extent.first + extent.frames - 1);
  } else if (!file_.damage().empty()) {
    counts.shortfall = "every frame is present, but " + file_.damage();
  }
  counts.scheme = scheme;
  counts.bytes = file_.bytes();
  return counts;
}

void RecordingFile::fail_without_track() const {
  throw NoFaceTrack(
      file_.name() +
      " has no track of sealed faces. Either faceveil did not write it, or a tool dropped "
      "the track, as ffmpeg does when it copies without '-map 0'");
}

}  // namespace faceveil
