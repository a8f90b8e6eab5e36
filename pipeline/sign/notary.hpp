// Makes the signed statements of a run, one file after another.
#pragma once

#include <map>

#include "pipeline/io/muxer.hpp"
#include "pipeline/sign/samples.hpp"

namespace faceveil {

// The samples of one file that no statement covers yet.
class UnsignedSamples {
 public:
  void add(const AVStream& stream, const AVPacket& packet);

 private:
  friend class Notary;

  struct Track {
    AVRational time_base = av::kMicroseconds;
    std::uint64_t covered = 0;
    std::vector<Sample> samples;
    SampleReader reader;
  };

  std::map<int, Track> tracks_;  // by stream, but for that of the faces
  Track faces_;
  std::int64_t key_time_ = host::kNoKeyFrame, signed_at_ = 0;
  std::uint8_t orientation_ = 1;
};

class Notary {
 public:
  struct Packet {
    const FrameInfo& frame;
    std::int64_t time;  // from the start of its file
    AVRational time_base;
    bool key_frame, last;
    bool closes_file, ends_series;  // then nothing else is written after it
  };

  // `is_series` is whether the run writes segments, and `expires` whether old ones get deleted.
  Notary(SigningKey key, bool is_series, std::function<bool()> expires);

  // Before each packet of faces is written. Returns the statement that it is to carry, if any.
  std::vector<std::uint8_t> witness(const Packet& packet, av::Muxer& muxer,
                                    UnsignedSamples& samples, const OutputFile& file,
                                    bool has_timecode);

 private:
  static void cover(const std::vector<av::TrackHeader>& headers, UnsignedSamples& samples,
                    host::Statement& statement);

  SigningKey key_;
  bool is_series_, opens_file_ = true;
  std::function<bool()> expires_;
  host::StatementFields next_{};
};

}  // namespace faceveil
