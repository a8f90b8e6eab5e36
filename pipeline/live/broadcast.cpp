#include "pipeline/live/broadcast.hpp"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <fmt/format.h>

#include <algorithm>

#include "faceveil/error.hpp"
#include "pipeline/live/publisher.hpp"
#include "pipeline/live/segmenter.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil::av {
namespace {

std::span<const std::uint8_t> header_of(const AVCodecParameters& coding) {
  return {coding.extradata, static_cast<std::size_t>(coding.extradata_size)};
}

}  // namespace

Broadcast::Broadcast(const EncryptOptions& options, bool overwrite, Playlist* in_memory,
                     const std::vector<Track>& sound, const Observer& observer) {
  if (in_memory != nullptr) outlets_.emplace_back("HLS", segmenter(*in_memory), observer);
  try {
    if (!options.hls.empty())
      outlets_.emplace_back(options.hls, segmenter(on_disk_.emplace(options.hls, overwrite)),
                            observer);
  } catch (const Error& error) {
    if (in_memory == nullptr) throw;
    // Nobody is there to mend it, and a camera's recording matters more.
    warn(observer, fmt::format("recording without `hls`: {}", error.what()));
  }
  if (options.publish.empty()) return;
  const std::string name = display_name(options.publish);
  publisher_ = &outlets_.emplace_back(name, publisher(options.publish), observer);
  if (sound.empty()) return;
  const AVCodecParameters& coding = *sound.front().parameters;
  if (!can_publish(options.publish, coding.codec_id)) {
    warn(observer, fmt::format("{} gets no sound, since it cannot carry {}", name,
                               avcodec_get_name(coding.codec_id)));
    return;
  }
  sound_ = {copy_of(coding), sound.front().time_base};
  sound_is_described_ = coding.codec_id != AV_CODEC_ID_AAC || coding.extradata_size > 0;
}

void Broadcast::add(const AVStream& stream, const AVPacket& packet, AVRational time_base) {
  const AVMediaType type = stream.codecpar->codec_type;
  const bool is_sound = type == AVMEDIA_TYPE_AUDIO && stream.index == LiveTracks::kSound;
  if (type != AVMEDIA_TYPE_VIDEO && !(is_sound && sound_.coding)) return;
  const std::lock_guard lock(mutex_);
  const Packet own(allocated(av_packet_clone(&packet)));
  own->stream_index = is_sound ? LiveTracks::kSound : LiveTracks::kPicture;
  if (is_sound && sound_.coding->codec_id == AV_CODEC_ID_AAC) strip_adts(*own);
  if (is_key_picture(*own)) follow_picture(stream, time_base);
  if (!tracks_) return;
  for (Outlet& outlet : outlets_) outlet.add(tracks_, *own);
}

// Each file of the recording has an encoder of its own, which is mostly the same as the last.
void Broadcast::follow_picture(const AVStream& stream, AVRational time_base) {
  const AVCodecParameters& coding = *stream.codecpar;
  if (tracks_ && (tracks_->sound.coding != nullptr) == sound_is_described_) {
    const AVCodecParameters& before = *tracks_->picture.coding;
    if (before.width == coding.width && before.height == coding.height &&
        std::ranges::equal(header_of(before), header_of(coding))) {
      return;
    }
  }
  const auto matrix = side_data(stream, AV_PKT_DATA_DISPLAYMATRIX);
  tracks_ = std::make_shared<LiveTracks>(
      LiveTracks{{copy_of(coding), time_base},
                 {sound_is_described_ ? copy_of(*sound_.coding) : nullptr, sound_.time_base},
                 {matrix.begin(), matrix.end()}});
}

// AAC from MPEG-TS describes itself in each packet, where RTSP and RTMP want that once.
void Broadcast::strip_adts(AVPacket& sound) {
  constexpr int kWithChecksum = 9, kPlain = 7;
  if (sound.size <= kWithChecksum || (AV_RB16(sound.data) & 0xfff6) != 0xfff0) return;
  if (!std::exchange(sound_is_described_, true)) {
    const unsigned fields = AV_RB16(sound.data + 2);
    const unsigned object = (fields >> 14) + 1, rate = fields >> 10 & 15,
                   channels = fields >> 6 & 7;
    AVCodecParameters& coding = *sound_.coding;
    coding.extradata_size = 2;
    coding.extradata =
        static_cast<std::uint8_t*>(allocated(av_mallocz(2 + AV_INPUT_BUFFER_PADDING_SIZE)));
    AV_WB16(coding.extradata, object << 11 | rate << 7 | channels << 3);
  }
  const int length = (sound.data[1] & 1) != 0 ? kPlain : kWithChecksum;
  sound.data += length;
  sound.size -= length;
}

void Broadcast::end() {
  publisher_ = nullptr;
  outlets_.clear();
  try {
    if (on_disk_) on_disk_->end();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its outlet has said why
  }
}

}  // namespace faceveil::av
