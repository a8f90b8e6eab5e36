// Searches scenes with YuNet: whole, in each pose, and closely where a face is expected.
#pragma once

#include <filesystem>
#include <memory>

#include "faceveil/engine.hpp"
#include "pipeline/detect/face_search.hpp"

namespace faceveil {

// Throws Error for an unusable model.
std::unique_ptr<FaceSearch> make_yunet_search(Engine& engine, const std::filesystem::path& model,
                                              int min_face);

}  // namespace faceveil
