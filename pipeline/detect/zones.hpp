// The fixed zones of --conceal and --keep.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

// Throws UsageError for a zone that is empty or lies outside the picture, which was meant for
// another video. `flag` names the zones in the message.
void check_zones(std::span<const Zone> zones, Size picture, std::string_view flag);

// Zones are given in the first frame's upright picture. The output shows every frame at that one's
// size and rotation, and there they stay put, whatever the source does.
class FixedZones {
 public:
  explicit FixedZones(std::vector<Zone> zones) : zones_(std::move(zones)) {}

  // Their parts inside the frame, in its upright picture. The first frame must come first.
  std::vector<Rect> in(const Frame& frame);

 private:
  std::vector<Zone> zones_;
  std::optional<Size> first_size_;  // as coded
  Orientation first_orientation_;
};

}  // namespace faceveil
