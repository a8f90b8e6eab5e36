// Ctrl-C and the other signals that ask a program to stop.
#pragma once

namespace faceveil::cli {

// From now on Ctrl-C and its like ask the run to stop, so that it can close or remove its output.
// A second one ends the process at once.
void catch_interruptions();
bool was_interrupted();
// After that, SIGHUP asks for a reload instead. The second says whether one came since it last did.
void catch_reloads();
bool take_reload();
// If a signal stopped the run, ends the process by that signal, as shells expect.
void end_if_interrupted();

}  // namespace faceveil::cli
