// What a figure was measured on, and when.
#pragma once

#include <string>

namespace faceveil::bench {

struct Machine {
  std::string cpu, version, date;

  static Machine now();
};

}  // namespace faceveil::bench
