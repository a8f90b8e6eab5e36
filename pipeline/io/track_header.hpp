#pragma once

#include "pipeline/io/container_header.hpp"

namespace faceveil::av {

// Of the contents of a moov box.
std::vector<TrackHeader> track_headers(std::string_view moov);

}  // namespace faceveil::av
