// The models that are at hand.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "faceveil/models.hpp"
#include "faceveil/video.hpp"

namespace faceveil {

// The file of that name in model_folder(), if there is one.
std::optional<std::filesystem::path> find_model(const std::filesystem::path& file);

// The model's file in model_folder(), which is downloaded if need be, with a word to the observer.
// If it cannot be had, throws an Error that ends with `other_ways`, what else the user can do.
std::filesystem::path require_model(const Model& model, const Observer& observer,
                                    std::string_view other_ways);

}  // namespace faceveil
