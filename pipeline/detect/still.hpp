// Finds what to conceal in one photo.
#pragma once

#include "pipeline/detect/face_finder.hpp"
#include "pipeline/image/image.hpp"

namespace faceveil {

// `picture` is the photo, decoded to 8 bits. Tracks count from `first_number`.
std::vector<Face> find_faces_in_still(Engine& engine, const DetectorChoice& choice,
                                      const DetectionOptions& options, const image::Image& photo,
                                      const AVFrame& picture, std::uint32_t first_number,
                                      const Observer& observer);

}  // namespace faceveil
