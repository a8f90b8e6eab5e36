// What travels between the stages.
#pragma once

#include <cstdint>
#include <vector>

#include "faceveil/packet.hpp"
#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/picture/converter.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil {

// Something to conceal.
struct Face {
  Rect rect;                // in the upright picture, inside it and not empty; margin included
  std::uint32_t track = 0;  // 0 if it is not followed from frame to frame
  MaskShape shape = MaskShape::Rectangle;
};

struct Frame {
  av::Picture picture;  // as coded; a decoder may share its memory
  Orientation orientation;
  std::uint64_t index = 0;
  std::int64_t time = 0, duration = 0;  // in the reader's time base
  bool follows_gap = false;             // in a live input, so it may not resemble the frame before
  bool last = false;
  bool may_be_bgr = false;    // though the picture is marked as RGB
  bool is_spherical = false;  // it is known to go all the way round
  std::vector<Face> faces;
  std::optional<Capture> capture;
  bool closes_file = false;  // as the last does, and also the one at which a run is interrupted

  Size upright_size() const { return orientation.upright(size_of(*picture)); }
};

}  // namespace faceveil
