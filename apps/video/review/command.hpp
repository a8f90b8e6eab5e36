// faceveil review
#pragma once

#include "apps/common/console.hpp"
#include "apps/video/command_line.hpp"

namespace faceveil::cli {

ExitCode review(const Request& request);

}  // namespace faceveil::cli
