// The samples of a track, as a signature sees them. docs/formats/signatures.md has the rules.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/signing/statement.hpp"
#include "pipeline/io/container_header.hpp"

namespace faceveil {

// A statement goes with the first key frame that comes so long after the last, or else with the
// first frame of any kind that comes so long after it. In microseconds.
inline constexpr std::int64_t kShortestStretch = 1'500'000, kLongestStretch = 2'050'000;

struct Sample {
  std::int64_t time;  // at which it is shown, in its track's time base
  host::Digest digest;
  bool sets_parameters = false;  // of the pictures, which then hold past key frames
  bool is_blank = false;         // a subtitle with no text
};

// Reads one track. Copies add empty subtitles, so only one that ends a cue counts as a sample.
class SampleReader {
 public:
  std::optional<Sample> read(const AVStream& stream, const AVPacket& packet);

 private:
  std::optional<std::int64_t> cue_start_;
};

inline std::int64_t in_microseconds(std::int64_t time, AVRational time_base) {
  return av_rescale_q(time, time_base, av::kMicroseconds);
}

// Of at least one, the first of which has that number in its track.
host::Digest digest_of_samples(std::span<const Sample> samples, AVRational time_base,
                               std::uint64_t first, std::uint32_t timescale);

host::Digest digest_of_track(const av::TrackHeader& track);

// Of a segment's file.
std::array<std::uint8_t, 8> digest_of_name(const std::filesystem::path& path);

}  // namespace faceveil
