// What the header of an MP4, QuickTime or Matroska file says, and FFmpeg 5 ignores or misreads.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/packet.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

// The part of a picture that players show.
struct Crop {
  int width = 0, height = 0;  // of the whole picture
  Rect shown;
  std::optional<AVRational> pixel_aspect;  // if FFmpeg's is that of the whole
};

// A track of an MP4 file.
struct TrackHeader {
  std::string handler, entry;  // four letters each
  // All that says how its samples are decoded and shown, and that a stream copy keeps:
  // docs/formats/signatures.md has the bytes.
  std::string description;
  bool lists_chapters = false;
  bool has_plain_edits = true;  // its edit list does no more than shift it and trim its ends
  double shown_from = 0;        // in seconds, as that list says
  std::optional<double> shown_until;
  bool has_plain_boxes = true;  // none is unknown, misplaced or there twice
};

// Bytes to put in place of the file's, by their positions.
using Corrections = std::map<std::int64_t, std::uint8_t>;

struct ContainerHeader {
  // Of any file. Leaves `source` at its start. If that cannot seek, it sees only a Matroska file's.
  static ContainerHeader read(AVIOContext& source);
  // Of the contents of a moov box, which lie at that position.
  static ContainerHeader of_movie(std::string_view moov, std::int64_t position);

  std::map<int, Crop> crops;        // by the tracks' places among those of video
  std::vector<TrackHeader> tracks;  // of an MP4 file, as its streams are numbered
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
