#include "faceveil/clock.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <ctime>
#include <regex>

#include "faceveil/error.hpp"
#include "host/base/csv.hpp"

namespace faceveil {
namespace {

using Match = std::match_results<std::string_view::const_iterator>;

double number_or_zero(const Match& match, int group) {
  return match[group].matched ? host::parse_number(match.str(group)).value_or(0) : 0;
}

std::optional<Moment> as_offset(std::string_view text) {
  static const std::regex kOffset(R"((?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d+)?))");
  Match match;
  if (!std::regex_match(text.begin(), text.end(), match, kOffset)) return std::nullopt;
  const double minutes = number_or_zero(match, 2), seconds = number_or_zero(match, 3);
  if ((match[1].matched && minutes >= 60) || (match[2].matched && seconds >= 60))
    return std::nullopt;
  return 3600 * number_or_zero(match, 1) + 60 * minutes + seconds;
}

std::optional<Moment> as_wall_time(std::string_view text) {
  static const std::regex kDate(
      R"((\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?)? ?(Z|([+-])(\d\d):?(\d\d)?)?)",
      std::regex::icase);
  Match match;
  if (!std::regex_match(text.begin(), text.end(), match, kDate)) return std::nullopt;
  const auto whole = [&](int group) { return static_cast<int>(number_or_zero(match, group)); };
  const std::chrono::year_month_day day = std::chrono::year(whole(1)) / whole(2) / whole(3);
  if (!day.ok() || whole(4) > 23 || whole(5) > 59 || whole(6) > 60) return std::nullopt;
  std::tm parts{.tm_min = whole(5),
                .tm_hour = whole(4),
                .tm_mday = whole(3),
                .tm_mon = whole(2) - 1,
                .tm_year = whole(1) - 1900,
                .tm_isdst = -1};
  const int offset = (match[8] == "-" ? -60 : 60) * (60 * whole(9) + whole(10));
  const std::time_t minute = match[7].matched ? timegm(&parts) - offset : std::mktime(&parts);
  return WallTime(std::chrono::seconds(minute) +
                  std::chrono::microseconds(std::llround(1e6 * number_or_zero(match, 6))));
}

}  // namespace

std::string utc_text(std::chrono::sys_seconds time) {
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm parts{};
  if (gmtime_r(&seconds, &parts) == nullptr) return std::to_string(seconds);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

std::string precise_utc_text(WallTime time) {
  const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(time);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(milliseconds);
  const std::string whole = utc_text(seconds);
  return fmt::format("{}.{:03}Z", whole.substr(0, whole.size() - 1),
                     (milliseconds - seconds).count());
}

Moment parse_moment(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  const std::string_view bare = host::trimmed(text);
  for (const auto parse : {as_offset, as_wall_time}) {
    if (const auto moment = bare.size() <= kLongest ? parse(bare) : std::nullopt) return *moment;
  }
  throw UsageError(
      host::excerpt(text) +
      " is no time; write 90 or 1:30 from the start, or 2026-01-31T12:00:00 by the camera's clock");
}

}  // namespace faceveil
