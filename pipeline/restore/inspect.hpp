// Reads a recording without a key.
#pragma once

#include "pipeline/restore/recording_file.hpp"

namespace faceveil {

// As inspect_video. `each_packet` gets those of all streams. Either callback may be empty.
VideoSummary survey(RecordingFile& recording, const Observer& observer,
                    const std::function<void(const AVPacket&)>& each_packet,
                    const std::function<void(const Region&)>& each_face);

}  // namespace faceveil
