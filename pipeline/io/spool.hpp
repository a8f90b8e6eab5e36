// Holds a download in memory, so that it can be sought in. On a disk it would leave clear faces.
#pragma once

#include <functional>
#include <string>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

// Reads `source` until it gives no more, and calls `progress` after each piece. Throws Error if
// that is over 2 GiB. `name` is for messages.
Io spool(AVIOContext& source, const std::string& name, const std::function<void()>& progress);

}  // namespace faceveil::av
