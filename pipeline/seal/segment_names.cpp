#include "pipeline/seal/segment_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

std::string with_time(const std::string& pattern, WallTime time) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  const bool is_utc =
      pattern.find("%SZ") != std::string::npos || pattern.find("%TZ") != std::string::npos;
  (is_utc ? gmtime_r : localtime_r)(&seconds, &parts);
  std::array<char, 1024> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern.c_str(), &parts)};
}

}  // namespace

SegmentNames::SegmentNames(const fs::path& pattern)
    : folder_(pattern.parent_path()), before_(pattern.filename()) {
  if (pattern == "-") throw UsageError("`segment` writes files, so `output` must name one");
  const std::string name = before_;
  const auto take_number = [&](std::size_t percent, std::size_t letter) {
    digits_ = 1;
    std::from_chars(&name[percent + 1], &name[letter], digits_);
    digits_ = std::max(digits_, 1);
    before_ = name.substr(0, percent);
    after_ = name.substr(letter + 1);
  };
  for (std::size_t percent = name.find('%'); percent != std::string::npos;) {
    const std::size_t letter =
        std::min(name.find_first_not_of("0123456789", percent + 1), name.size());
    const bool has_width = letter > percent + 1;
    if (has_width && letter <= percent + 3 && name[letter] == 'd' && digits_ == 0) {
      take_number(percent, letter);
    } else if (has_width || std::string_view("aAbBdFGHIjmMpsSTuVyYzZ").find(name[letter]) ==
                                std::string_view::npos) {
      throw UsageError(pattern.string() +
                       ": a segment's name may have %d or %06d for its number, and conversions "
                       "such as %Y-%m-%dT%H%M%S for its time");
    } else {
      tells_time_ |= name[letter] != 'd';
    }
    percent = name.find('%', letter);
  }
  if (tells_time_ || digits_ > 0) return;
  if (const std::size_t percent = name.find('%'); percent != std::string::npos) {
    take_number(percent, percent + 1);
  } else {
    digits_ = 6;
    before_ = pattern.stem().string() + '-';
    after_ = pattern.extension();
  }
}

void SegmentNames::skip_existing() {
  skips_ = true;
  std::error_code unreadable;  // writing will then say why
  for (const auto& entry : fs::directory_iterator(folder_.empty() ? "." : folder_, unreadable)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(before_)) continue;
    std::uint32_t number = 0;
    const auto [rest, error] =
        std::from_chars(name.data() + before_.size(), name.data() + name.size(), number);
    if (error == std::errc() && rest == after_) next_ = std::max(next_, std::uint64_t{number} + 1);
  }
}

fs::path SegmentNames::next(WallTime start) {
  const std::string number = digits_ == 0 ? "" : fmt::format("{:0{}}", next_++, digits_);
  if (!tells_time_) return folder_ / (before_ + number + after_);
  const fs::path plain = with_time(before_ + number + after_, start);
  for (int repeat = 0;; ++repeat) {
    const fs::path path =
        folder_ / (repeat == 0 ? plain
                               : fs::path(fmt::format("{}_{}{}", plain.stem().string(), repeat,
                                                      plain.extension().string())));
    if (skips_ ? !is_taken(path) : given_.insert(path).second) return path;
  }
}

}  // namespace faceveil
