#include "apps/bench/machine.hpp"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <fstream>

namespace faceveil::bench {
namespace {

// Linux names only x86 processors.
std::string cpu_model() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(": ") + 2);
  }
  utsname system{};
  uname(&system);
  return system.machine;
}

}  // namespace

Machine Machine::now() {
  return {cpu_model(), FACEVEIL_VERSION, fmt::format("{:%F}", fmt::gmtime(std::time(nullptr)))};
}

}  // namespace faceveil::bench
