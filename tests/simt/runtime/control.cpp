#include "simt/control.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "tests/simt/runtime/fault.hpp"
#include "tests/simt/runtime/runtime.hpp"

namespace faceveil::simt {
namespace {

template <class T>
void read_variable(const std::string& field, T& value) {
  const std::string name = "FACEVEIL_SIMT_" + field;
  const char* variable = std::getenv(name.c_str());
  if (!variable) return;
  const std::string_view text = variable;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  value = static_cast<T>(number);
  if (error != std::errc() || end != text.end() || std::cmp_not_equal(+value, number)) {
    fault(name + " is not a whole number in its range");
  }
}

}  // namespace

Config config_from_environment() {
  Config config;
  read_variable("SEED", config.seed);
  read_variable("DEVICES", config.devices);
  read_variable("MEMORY", config.memory);
  read_variable("CAPABILITY", config.capability);
  read_variable("DRIVER", config.driver);
  read_variable("NO_KERNEL_IMAGE", config.no_kernel_image);
  read_variable("FAIL_CALL", config.fail_call);
  read_variable("STICKY", config.sticky);
  read_variable("FAIL_WITH", config.fail_with);
  read_variable("INTEGRATED", config.integrated);
  read_variable("CORRUPT_DOWNLOADS", config.corrupt_downloads);
  return config;
}

void reset(const Config& config) {
  Runtime& runtime = Runtime::instance();
  const std::lock_guard lock(runtime.mutex);
  runtime.reset(config);
}

Counters counters() {
  Runtime& runtime = Runtime::instance();
  const std::lock_guard lock(runtime.mutex);
  Counters result = runtime.counters;
  result.live_allocations = runtime.allocations.size();
  result.live_registrations = runtime.registrations.size();
  result.live_streams = std::ranges::count_if(runtime.streams, &Stream::alive);
  result.live_events = std::ranges::count_if(runtime.events, &Event::alive);
  return result;
}

}  // namespace faceveil::simt
