// Gives each picture of a recording its faces. docs/formats/container.md has the rules.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "faceveil/recording.hpp"
#include "pipeline/card/picture_decoder.hpp"
#include "pipeline/io/demuxer.hpp"
#include "pipeline/restore/refusals.hpp"

namespace faceveil {

// MP4 stores the start of each track in milliseconds, so a remux can move them apart by one.
inline constexpr AVRational kPairingTolerance = {2, 1000};

// Whether an edit list hides the frame whose packet of faces has that time.
inline bool is_cut_off(std::int64_t time, AVRational time_base) {
  return av_compare_ts(time, time_base, -1, kPairingTolerance) < 0;
}

// Times are in the time base of the video stream.
struct OpenedFaces {
  FrameInfo info;
  std::optional<Salvage> pixels;  // nothing for a frame whose packet was lost; it has no records
  std::int64_t time = 0, duration = 0;
  bool last = false;
};

struct PairedFrame {
  av::Picture picture;
  OpenedFaces faces;
  bool may_be_damaged = false;  // the decoder has patched up this picture, or an earlier one
};

// Whichever track is ahead waits in its small form: pictures coded, and faces opened. A picture or
// a packet that lacks its partner anywhere but at a cut end is refused. If that does not throw,
// such a picture is emitted without faces.
class Pairing {
 public:
  using Emit = std::function<void(PairedFrame)>;

  Pairing(const av::Demuxer& file, int threads, Card& card, Refusals& refusals, Emit emit);

  // All three in the order of the file, so that timing has no say in which pictures are emitted.
  void add_picture(av::Packet packet);
  void add_faces(OpenedFaces faces);
  void refuse(const std::string& reason);
  void finish();

  bool met_damage() const { return decoder_.met_damage(); }

 private:
  void refuse_now(const std::string& reason);
  bool is_past_refusal() const { return ahead_of_refusal_ == 0U; }
  void advance();
  bool decode();
  void pair();
  void skip_picture();
  void emit_without_faces();
  void skip_faces();
  OpenedFaces take_faces();

  PictureDecoder decoder_;
  AVRational pixel_aspect_;  // the container's
  std::int64_t tolerance_;
  bool after_sound_;      // whose delay may have moved the pictures
  bool retimed_ = false;  // frame 0's picture was not where its packet is
  Refusals& refusals_;
  Emit emit_;
  std::deque<av::Packet> coded_;
  av::Picture picture_;
  av::Picture filler_;  // the one before, if it came ahead of frame 0
  std::deque<OpenedFaces> faces_;
  std::size_t coded_bytes_ = 0, face_bytes_ = 0;
  bool file_ended_ = false, drained_ = false;
  // Once there is a refusal, how many of faces_ came before it. The decoder lags the file by a
  // picture for each of its threads, so the refusal counts only when those are gone.
  std::optional<std::size_t> ahead_of_refusal_;
  std::optional<OpenedFaces> emitted_;                    // the latest, without its pixels
  bool skipped_picture_ = false, skipped_faces_ = false;  // since then
};

}  // namespace faceveil
