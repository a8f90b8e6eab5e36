// Finds what to conceal in one photo.
#pragma once

#include "pipeline/detect/face_finder.hpp"

namespace faceveil {

// The picture is upright, and packed as image::packed makes it. Tracks count from `first_number`.
std::vector<Face> find_faces_in_still(Engine& engine, const DetectorChoice& choice,
                                      const DetectionOptions& options, const AVFrame& picture,
                                      std::uint32_t first_number, const Observer& observer);

}  // namespace faceveil
