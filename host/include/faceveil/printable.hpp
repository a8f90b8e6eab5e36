// Text from outside, made safe to show.
#pragma once

#include <string>
#include <string_view>

namespace faceveil {

// One line of UTF-8 that cannot steer a terminal. Control and format characters, and bytes that are
// not UTF-8, are spelled as in C: \n, \x1b, \u202e. Doing it twice changes nothing more.
std::string printable(std::string_view text);

}  // namespace faceveil
