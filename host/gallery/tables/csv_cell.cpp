// Writes text so that a spreadsheet keeps it as text.
#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

#include "host/base/csv.hpp"
#include "host/gallery/tables/ids.hpp"

namespace faceveil {
namespace {

// A spreadsheet shows a longer whole number with an exponent, and saves it that way.
constexpr std::size_t kMaxPlainDigits = 11;

bool starts_a_date(const std::string& word) {
  std::tm date{};
  return strptime(word.c_str(), "%b", &date) != nullptr &&
         host::lower_case(fmt::format("{:%B}", date)).starts_with(word);
}

// Whether a spreadsheet would take it for a formula, a number, a date or a truth value, and not
// give it back as it is. Apostrophes in front do not count, so that adding one can be undone.
bool needs_apostrophe(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789", kNumeric = "0123456789.,:/-+%$() ";
  constexpr auto kNowhere = std::string_view::npos;
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  if (text.empty()) return false;
  for (const char* sign : {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"}) {
    if (text.starts_with(sign)) return true;
  }
  if (text.find_first_not_of(kDigits) == kNowhere) {
    return text.size() > kMaxPlainDigits || (text.size() > 1 && text[0] == '0');
  }
  const std::string lower = host::lower_case(text);
  if (lower == "true" || lower == "false") return true;
  if (lower.find_first_of(kDigits) == kNowhere) return false;

  // Digits and punctuation, around at most one word.
  const std::size_t first = lower.find_first_not_of(kNumeric);
  if (first == kNowhere) return true;
  const std::size_t end = lower.find_last_not_of(kNumeric) + 1;
  const std::string word = lower.substr(first, end - first);
  if (word == "e") return first > 0 && end < lower.size();
  if (word == "am" || word == "pm") return first > 0;
  return starts_a_date(word);
}

}  // namespace

std::string csv_cell(std::string_view text) {
  const std::string shown = host::spelled_out(text);
  std::string cell = needs_apostrophe(shown) ? "'" : "";
  for (const char letter : shown) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\"") == std::string::npos ? cell : '"' + cell + '"';
}

std::string_view host::unguarded(std::string_view cell) {
  return cell.substr(cell.starts_with('\'') && needs_apostrophe(cell) ? 1 : 0);
}

}  // namespace faceveil
