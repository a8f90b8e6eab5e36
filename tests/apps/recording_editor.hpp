// Takes a recording apart and writes it again, as someone who tampers with it would.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "pipeline/io/demuxer.hpp"

namespace faceveil::test {

// For a recording of pictures, faces and perhaps one track of sound.
class RecordingEditor {
 public:
  struct Sample {
    std::vector<std::uint8_t> bytes;
    std::int64_t pts, dts;
    bool key;
  };

  explicit RecordingEditor(const std::filesystem::path& path);

  // As an MP4 file that is not fragmented.
  void save(const std::filesystem::path& path) const;

  std::vector<Sample> pictures;  // in decoding order
  std::vector<Sample> sound, faces;

 private:
  template <class Self>
  static auto& track_of(Self& self, const AVStream& stream);

  av::Demuxer source_;
};

}  // namespace faceveil::test
