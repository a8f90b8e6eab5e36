// Times of day, and times that users type.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace faceveil {

using WallTime = std::chrono::sys_time<std::chrono::microseconds>;

inline WallTime wall_clock() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

// "2026-01-31T12:00:00Z"
std::string utc_text(std::chrono::sys_seconds time);
// "2026-01-31T12:00:00.250Z"
std::string precise_utc_text(WallTime time);

// Seconds from the start of a recording, or a time by the clock of its camera.
using Moment = std::variant<double, WallTime>;

// "90", "1:30", "0:01:30.5"; or "2026-01-31T12:00:00", with Z or an offset, or else in local time.
// Throws UsageError.
Moment parse_moment(std::string_view text);

// From the one, and before the other.
struct TimeRange {
  std::optional<Moment> from, to;
  bool is_whole() const { return !from && !to; }
};

}  // namespace faceveil
