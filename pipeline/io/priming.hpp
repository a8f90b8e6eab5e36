// An MP4 header describes some sound by its first packet, and a fragmented file may need its header
// before that has come. These stand in for it.
#pragma once

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

// Gives AAC from a stream the configuration that only its packets have.
void complete_aac_parameters(AVCodecParameters& sound);

// Some silence, timed in samples, if the header needs a packet of that codec; otherwise null.
Packet priming_packet(const AVCodecParameters& sound);

}  // namespace faceveil::av
