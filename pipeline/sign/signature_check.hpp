// Holds a recording's samples against its signed statements. docs/formats/signatures.md has the
// rules.
#pragma once

#include "pipeline/restore/recording_file.hpp"
#include "pipeline/sign/samples.hpp"

namespace faceveil {

class SignatureCheck {
 public:
  // The recording is read with Edits::Raw.
  explicit SignatureCheck(const RecordingFile& recording);

  // Every packet of every stream, in order. Throws Refused for a malformed one of faces.
  void add(const AVPacket& packet);

  // After the last. Throws Refused, or gives the summary its authenticity, and perhaps a shortfall.
  void conclude(const Trust& trust, VideoSummary& summary) const;

 private:
  class Judge;

  struct FacePacket {
    std::uint64_t index;
    std::optional<WallTime> clock;
  };
  struct Carried {
    std::vector<std::uint8_t> message;
    std::size_t place;  // of its packet, among those of faces
  };

  const RecordingFile& recording_;
  std::vector<std::vector<Sample>> samples_;  // by stream
  std::vector<SampleReader> readers_;
  std::vector<FacePacket> faces_;
  std::vector<Carried> statements_;
  bool has_last_ = false, has_commitments_ = true;
};

}  // namespace faceveil
