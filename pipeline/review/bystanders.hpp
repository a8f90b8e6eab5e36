// Finds the faces that have no track, such as those that an earlier review left visible.
#pragma once

#include <map>

#include "pipeline/detect/face_finder.hpp"
#include "pipeline/review/footage.hpp"

namespace faceveil {

// By frame, the masks that `encrypt` would give them in that range.
std::map<std::uint64_t, std::vector<Region>> find_bystanders(Engine& engine, const Footage& footage,
                                                             const DetectorChoice& detector,
                                                             const TrackList& tracks,
                                                             const AccessRequest& range,
                                                             const Observer& observer);

}  // namespace faceveil
