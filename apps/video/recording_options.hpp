// The options that say how a recording is made: encrypt's, and a camera's in a site's file.
#pragma once

#include "apps/video/command_line.hpp"

namespace faceveil::cli {

// All but the input, the output and the recipients. The type of one that names a file starts with
// FILE or NAME.
void add_recording_options(CLI::App& command, Request& request);

// Parts of those, which other commands have too.
std::map<std::string, Mask> mask_names();
void add_face_coding(CLI::App& command, std::optional<FaceCoding>& faces);
void add_detection(CLI::App& command, DetectionOptions& detection);
void add_encoding(CLI::App& command, EncoderOptions& encoding);

}  // namespace faceveil::cli
