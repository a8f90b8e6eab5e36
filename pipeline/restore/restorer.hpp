// Puts opened faces back into their picture.
#pragma once

#include <cstdint>

#include "pipeline/restore/choice.hpp"
#include "pipeline/restore/mask_check.hpp"
#include "pipeline/restore/pairing.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

// Anyone with the public key can seal a frame, so authentic fields may still be nonsense. Throws
// Refused if they are.
void check_layout(const FrameInfo& frame);

// Into its rectangle. Returns false if it cannot be decoded.
[[nodiscard]] bool write_face(AVFrame& picture, const PlainFrame& opened, std::size_t index);

class Restorer {
 public:
  // `tagged` is the orientation that the video track states.
  Restorer(FaceChoice& choice, Orientation tagged, Refusals& refusals)
      : choice_(choice), tagged_(tagged), refusals_(refusals), masks_(refusals) {}

  // The frame has the source's size and format. Leaves in pair.faces.info only the records that
  // were restored.
  Frame restore(PairedFrame& pair);
  // After the last frame.
  void finish() { masks_.finish(); }

  std::uint64_t damaged_faces() const { return damaged_faces_; }
  std::uint64_t damaged_frames() const { return damaged_frames_; }

 private:
  av::Picture to_source_format(av::Picture visible, const FrameInfo& info);
  void write_faces(AVFrame& picture, PairedFrame& pair, Size visible);

  FaceChoice& choice_;
  Orientation tagged_;
  Orientation turned_;  // what a transcoder has done to the pixels, in place of the tag
  Refusals& refusals_;
  MaskCheck masks_;
  Converter converter_, turner_;
  std::uint64_t damaged_faces_ = 0, damaged_frames_ = 0;
};

}  // namespace faceveil
