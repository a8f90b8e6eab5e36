// The life of a program that serves until it is told to stop.
#pragma once

#include <functional>

namespace faceveil::match {

// Threads that are started after it are never interrupted by the signals.
void prepare_to_serve();

// Returns at SIGINT or SIGTERM, after which the same signal again ends the program at once. Another
// does not: after Ctrl-C a script may send its own. SIGHUP calls `reload`, whose Error is a
// warning.
void serve_until_stopped(const std::function<void()>& reload);

}  // namespace faceveil::match
