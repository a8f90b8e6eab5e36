// Searching frames of which nobody has said whether they are RGB or BGR.
#pragma once

#include <memory>

#include "pipeline/detect/face_search.hpp"

namespace faceveil {

// Searches a scene, and also its Scene::swapped() if it has one. Detectors miss most blue faces.
std::unique_ptr<FaceSearch> in_either_order(std::unique_ptr<FaceSearch> search);

}  // namespace faceveil
