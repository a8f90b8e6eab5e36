// Puts opened faces back into their picture.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "pipeline/restore/face_key.hpp"
#include "pipeline/restore/mask_check.hpp"
#include "pipeline/restore/pairing.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

// Anyone with the public key can seal a frame, so authentic fields may still be nonsense. Throws
// Refused if they are.
void check_layout(const FrameInfo& frame);

class Restorer {
 public:
  // No tracks means all. `tagged` is the orientation that the video track states.
  Restorer(const std::vector<std::uint32_t>& tracks, Orientation tagged, Refusals& refusals)
      : wanted_(tracks.begin(), tracks.end()),
        tagged_(tagged),
        refusals_(refusals),
        masks_(refusals) {}

  // From now on no face but these is restored.
  void restrict_to(std::set<FaceKey> faces) { chosen_ = std::move(faces); }

  // The frame has the source's size and format. Leaves in pair.faces.info only the records that
  // were restored.
  Frame restore(PairedFrame& pair);
  // After the last frame.
  void finish() { masks_.finish(); }

  std::uint64_t damaged_faces() const { return damaged_faces_; }
  std::uint64_t damaged_frames() const { return damaged_frames_; }

  // Of a track that was asked for and never came. Throws Error if none of them did.
  void warn_of_absent_tracks(const std::string& name, const Observer& observer) const;

 private:
  av::Picture to_source_format(av::Picture visible, const FrameInfo& info);
  void write_faces(AVFrame& picture, PairedFrame& pair, Size visible);
  static bool write_face(AVFrame& picture, const Salvage& opened, std::size_t index);

  std::set<std::uint32_t> wanted_, seen_;
  std::optional<std::set<FaceKey>> chosen_;
  Orientation tagged_;
  Orientation turned_;  // what a transcoder has done to the pixels, in place of the tag
  Refusals& refusals_;
  MaskCheck masks_;
  Converter converter_, turner_;
  std::uint64_t damaged_faces_ = 0, damaged_frames_ = 0;
};

}  // namespace faceveil
