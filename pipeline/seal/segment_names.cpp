#include "pipeline/seal/segment_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "faceveil/error.hpp"

namespace faceveil {

namespace fs = std::filesystem;

SegmentNames::SegmentNames(const fs::path& pattern)
    : folder_(pattern.parent_path()),
      before_(pattern.stem().string() + "-"),
      after_(pattern.extension()) {
  if (pattern == "-") throw UsageError("`segment` writes files, so `output` must name one");
  const std::string name = pattern.filename();
  const std::size_t percent = name.find('%');
  if (percent == std::string::npos) return;
  const std::size_t letter = name.find_first_not_of("0123456789", percent + 1);
  if (letter > percent + 3 || name[letter] != 'd') {
    throw UsageError(pattern.string() + ": a segment's name may have %d or %06d for its number");
  }
  digits_ = 1;
  std::from_chars(&name[percent + 1], &name[letter], digits_);
  before_ = name.substr(0, percent);
  after_ = name.substr(letter + 1);
}

void SegmentNames::skip_existing() {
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

fs::path SegmentNames::next() {
  return folder_ / fmt::format("{}{:0{}}{}", before_, next_++, digits_, after_);
}

}  // namespace faceveil
