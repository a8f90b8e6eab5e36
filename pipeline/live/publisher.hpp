// Sends the live picture and its sound to a server, by RTSP, RTMP or SRT.
#pragma once

#include "pipeline/live/outlet.hpp"

namespace faceveil::av {

// Throws UsageError unless `publish` is empty, or a URL that may be published to.
void check_publishing(const EncryptOptions& options);
bool can_publish(const std::string& url, AVCodecID sound);

Outlet::Open publisher(std::string url);

}  // namespace faceveil::av
