#pragma once

#include <algorithm>

#include "faceveil/regions.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil {

// The part that lies in the picture, which may be empty.
inline Rect clipped_to(Size picture, const Region& region) {
  const auto within = [](std::int64_t place, std::uint32_t limit) {
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(place, 0, limit));
  };
  const std::uint32_t x = within(region.x, picture.width), y = within(region.y, picture.height);
  return {x, y, within(std::int64_t{region.x} + region.width, picture.width) - x,
          within(std::int64_t{region.y} + region.height, picture.height) - y};
}

inline Region region_of(std::uint64_t frame, const Rect& rect, std::uint32_t track,
                        MaskShape shape = MaskShape::Rectangle) {
  return {.frame = frame,
          .x = static_cast<std::int32_t>(rect.x),
          .y = static_cast<std::int32_t>(rect.y),
          .width = static_cast<std::int32_t>(rect.width),
          .height = static_cast<std::int32_t>(rect.height),
          .track = track,
          .shape = shape};
}

inline Region upright_region(const FrameInfo& frame, const RecordInfo& record) {
  const Rect rect = Orientation::from_exif(frame.orientation)
                        .to_upright(record.rect, {frame.width, frame.height});
  return region_of(frame.index, rect, record.track, record.shape);
}

inline std::vector<Region> upright_regions(const FrameInfo& frame) {
  std::vector<Region> regions;
  regions.reserve(frame.records.size());
  for (const RecordInfo& record : frame.records) regions.push_back(upright_region(frame, record));
  return regions;
}

}  // namespace faceveil
