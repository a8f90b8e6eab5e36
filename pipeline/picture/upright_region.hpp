#pragma once

#include "faceveil/regions.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil {

inline Region upright_region(const FrameInfo& frame, const RecordInfo& record) {
  const Rect rect = Orientation::from_exif(frame.orientation)
                        .to_upright(record.rect, {frame.width, frame.height});
  return {.frame = frame.index,
          .x = static_cast<std::int32_t>(rect.x),
          .y = static_cast<std::int32_t>(rect.y),
          .width = static_cast<std::int32_t>(rect.width),
          .height = static_cast<std::int32_t>(rect.height),
          .track = record.track,
          .shape = record.shape};
}

inline std::vector<Region> upright_regions(const FrameInfo& frame) {
  std::vector<Region> regions;
  regions.reserve(frame.records.size());
  for (const RecordInfo& record : frame.records) regions.push_back(upright_region(frame, record));
  return regions;
}

}  // namespace faceveil
