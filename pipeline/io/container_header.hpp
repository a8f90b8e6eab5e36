// What the header of an MP4, QuickTime or Matroska file says, and FFmpeg 5 ignores or misreads.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "faceveil/packet.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

// The part of a picture that players show.
struct Crop {
  int width = 0, height = 0;  // of the whole picture
  Rect shown;
  std::optional<AVRational> pixel_aspect;  // if FFmpeg's is that of the whole
};

// Bytes to put in place of the file's, by their positions.
using Corrections = std::map<std::int64_t, std::uint8_t>;

struct ContainerHeader {
  // Of any file. Leaves `source` at its start. If that cannot seek, it sees only a Matroska file's.
  static ContainerHeader read(AVIOContext& source);
  // Of the contents of a moov box, which lie at that position.
  static ContainerHeader of_movie(std::string_view moov, std::int64_t position);

  std::map<int, Crop> crops;  // by the tracks' places among those of video
  bool has_unknown_duration = false;
  Corrections corrections;  // with which FFmpeg reads the PCM sound of ISO/IEC 23003-5 rightly
};

// A source of bytes with corrections. The source must outlive it.
class CorrectedBytes {
 public:
  CorrectedBytes(AVIOContext& source, Corrections corrections);
  CorrectedBytes(const CorrectedBytes&) = delete;
  CorrectedBytes& operator=(const CorrectedBytes&) = delete;
  ~CorrectedBytes() { free_reading_context(context_); }

  AVIOContext* context() const { return context_; }

 private:
  AVIOContext& source_;
  Corrections corrections_;
  AVIOContext* context_;
};

}  // namespace faceveil::av
