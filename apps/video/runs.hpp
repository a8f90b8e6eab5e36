// The commands that work through a video, or through each one in a folder.
#pragma once

#include "apps/common/console.hpp"
#include "apps/video/command_line.hpp"

namespace faceveil::cli {

ExitCode encrypt(const Request& request);
ExitCode decrypt(const Request& request);
ExitCode verify(const Request& request);
ExitCode reseal(const Request& request);

// Says what the input lacks or what was refused, if anything.
ExitCode exit_code(const std::filesystem::path& input, const VideoSummary& summary);

}  // namespace faceveil::cli
