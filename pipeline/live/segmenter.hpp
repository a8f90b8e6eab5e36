// Cuts the live picture at its key frames into a playlist's segments.
#pragma once

#include "pipeline/live/outlet.hpp"
#include "pipeline/live/playlist.hpp"

namespace faceveil::av {

// The playlist must outlive the outlet.
Outlet::Open segmenter(Playlist& playlist);

}  // namespace faceveil::av
