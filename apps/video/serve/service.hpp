// faceveil serve: keeps a site's cameras running.
#pragma once

#include "apps/common/console.hpp"
#include "apps/video/command_line.hpp"

namespace faceveil::cli {

ExitCode serve(const Request& request);

}  // namespace faceveil::cli
