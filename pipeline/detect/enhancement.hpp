// The network was trained on photos, and misses faces that a viewer can bring out of the dark or
// see through the grain.
#pragma once

#include <array>
#include <opencv2/core.hpp>
#include <optional>

#include "host/picture/pyramid.hpp"

namespace faceveil {

// Y, U and V, brightened and smoothed as far as they need it. Others come back as they are.
std::array<cv::Mat, 3> enhanced(std::array<cv::Mat, 3> planes, bool full_range);

// What gives the same bytes on a card; nothing for a picture that needs no help.
std::optional<host::picture::Enhancement> enhancement_for(
    std::span<const host::picture::SurveyPoint> survey, bool full_range);

}  // namespace faceveil
