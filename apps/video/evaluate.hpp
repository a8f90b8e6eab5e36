// The command `evaluate`.
#pragma once

#include "apps/common/console.hpp"
#include "apps/video/command_line.hpp"

namespace faceveil::cli {

ExitCode evaluate(const Request& request);

}  // namespace faceveil::cli
