// Searches scenes with Haar cascades on an engine: frontal, in profile and leaning.
#pragma once

#include <memory>
#include <optional>

#include "faceveil/engine.hpp"
#include "host/detect/haar/cascade.hpp"
#include "pipeline/detect/face_search.hpp"

namespace faceveil {

struct FaceCascades {
  host::haar::Cascade frontal;
  std::optional<host::haar::Cascade> second_frontal;
  std::optional<host::haar::Cascade> profile;  // it is run mirrored too
};

std::unique_ptr<FaceSearch> make_haar_search(Engine& engine, FaceCascades cascades, int min_face);

}  // namespace faceveil
