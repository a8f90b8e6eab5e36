#include "pipeline/sign/samples.hpp"

#include "host/base/sha256.hpp"
#include "pipeline/io/boxes.hpp"

namespace faceveil {
namespace {

// Whether it has a parameter set of H.264 or HEVC, or is no row of their units.
bool may_set_parameters(const AVCodecParameters& codec, const AVPacket& packet) {
  const bool is_hevc = codec.codec_id == AV_CODEC_ID_HEVC;
  if (!is_hevc && codec.codec_id != AV_CODEC_ID_H264) return false;
  const std::string_view configuration =
      host::as_text({codec.extradata, static_cast<std::size_t>(codec.extradata_size)});
  const std::size_t width = (av::number_at(configuration, is_hevc ? 21 : 4, 1) & 3) + 1;
  for (std::string_view rest = host::as_text(av::bytes_of(packet)); !rest.empty();) {
    const std::uint64_t size = av::number_at(rest, 0, width), head = av::number_at(rest, width, 1);
    const std::uint64_t type = is_hevc ? head >> 1 & 63 : head & 31;
    if (size + width > rest.size() || (is_hevc ? type >= 32 && type <= 34 : type == 7 || type == 8))
      return true;
    // FFmpeg finds units by their start codes too.
    if (rest.substr(width, size).find(std::string_view("\0\0\1", 3)) != std::string_view::npos)
      return true;
    rest.remove_prefix(size + width);
  }
  return false;
}

}  // namespace

std::optional<Sample> SampleReader::read(const AVStream& stream, const AVPacket& packet) {
  const bool is_blank = stream.codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE && packet.size == 2 &&
                        packet.data[0] == 0 && packet.data[1] == 0;
  if (is_blank && packet.pts <= cue_start_.value_or(packet.pts)) return std::nullopt;
  cue_start_ = is_blank ? std::nullopt : std::optional(packet.pts);
  return Sample{packet.pts, host::Sha256().add(av::bytes_of(packet)).finish(),
                may_set_parameters(*stream.codecpar, packet), is_blank};
}

// A copy without edit lists stretches a track's very first sample, so its time does not count.
host::Digest digest_of_samples(std::span<const Sample> samples, AVRational time_base,
                               std::uint64_t first, std::uint32_t timescale) {
  host::Sha256 hash;
  for (const Sample& sample : samples) {
    const std::int64_t lead = first++ == 0 ? 0 : av_sat_sub64(samples.back().time, sample.time);
    hash.add(host::bytes_of(av_rescale_q(lead, time_base, {1, static_cast<int>(timescale)})))
        .add(sample.digest);
  }
  return hash.finish();
}

host::Digest digest_of_track(const av::TrackHeader& track) {
  return host::Sha256().add(host::as_bytes(track.description)).finish();
}

std::array<std::uint8_t, 8> digest_of_name(const std::filesystem::path& path) {
  std::array<std::uint8_t, 8> start{};
  std::copy_n(host::Sha256().add(host::as_bytes(path.filename().native())).finish().begin(),
              start.size(), start.begin());
  return start;
}

}  // namespace faceveil
