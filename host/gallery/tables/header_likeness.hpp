// Whether a list of ids starts with a header in words of its own. That is only ever a reason to
// refuse the list, never to skip a line.
#pragma once

#include <span>
#include <string>

namespace faceveil::host {

// `lines` is not empty.
bool starts_like_a_header(std::span<const std::string> lines);

}  // namespace faceveil::host
