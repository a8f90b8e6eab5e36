#include "host/base/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include "faceveil/files.hpp"

namespace faceveil::host {

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (std::string_view blank : {" ", "\t", "\u00A0"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::optional<double> parse_number(std::string_view text) {
  const auto parse = [](std::string_view digits) -> std::optional<double> {
    double value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
    return value;
  };
  if (const std::optional<double> value = parse(text)) return value;
  std::string digits(text.substr(text.starts_with('+') ? 1 : 0));
  if (constexpr std::string_view kMinus = "\u2212"; digits.starts_with(kMinus)) {
    digits.erase(0, kMinus.size() - 1).front() = '-';
  }
  std::ranges::replace(digits, ',', '.');
  return parse(digits);
}

std::optional<double> parse_value(std::string_view text) {
  if (const std::optional<double> value = parse_number(text)) return value;
  const std::string word = lower_case(text);
  if (word == "true" || word == "false") return word == "true";
  return std::nullopt;
}

std::string excerpt(std::string_view cell) {
  constexpr std::size_t kMaxBytes = 80;
  return fmt::format("{:?}{}", cell.substr(0, kMaxBytes), cell.size() > kMaxBytes ? "..." : "");
}

std::optional<Row> RowReader::next() {
  if (!start_row()) return std::nullopt;
  Row row{.line = line_};
  std::string cell;
  bool may_quote = true;
  for (std::size_t place = 0;;) {
    const char letter = text_.empty() ? '\n' : take();
    if (letter == '"' && std::exchange(may_quote, false) && trimmed(cell).empty()) {
      if (!take_quoted(cell)) row.fault = "a quotation mark is never closed";
    } else if (letter != separator_ && letter != '\n') {
      cell += letter;
    } else {
      if (const std::string_view text = trimmed(cell); !text.empty() && place < kMaxCells) {
        row.cells.resize(place);
        row.cells.emplace_back(text);
      } else if (!text.empty()) {
        row.fault = "it has more than 65536 cells, which is the limit";
      }
      if (letter == '\n') return row;
      if (separator_ != ' ' || !cell.empty()) ++place;
      row.has_separator = place > 0;
      cell.clear();
      may_quote = true;
    }
  }
}

std::optional<Row> RowReader::next_line() {
  if (!start_row()) return std::nullopt;
  Row row{.line = line_};
  std::string line;
  while (!text_.empty()) {
    const char letter = take();
    if (letter == '\n') break;
    line += letter;
  }
  if (!trimmed(line).empty()) row.cells.emplace_back(trimmed(line));
  return row;
}

// Files that were joined have a byte order mark each.
bool RowReader::start_row() {
  text_ = without_byte_order_mark(text_);
  return !text_.empty();
}

// False if the quotation is left open. One that spans lines must also end its cell, or two stray
// marks would swallow the rows between them.
bool RowReader::take_quoted(std::string& cell) {
  const std::size_t first_line = line_;
  while (!text_.empty()) {
    const char letter = take();
    if (letter != '"' || text_.starts_with('"')) {
      cell += letter == '"' ? take() : letter;
    } else {
      return line_ == first_line || text_.empty() || text_[0] == separator_ || text_[0] == '\n' ||
             text_[0] == '\r';
    }
  }
  return false;
}

char RowReader::take() {
  if (text_.starts_with("\r\n")) text_.remove_prefix(1);
  const char letter = text_.front() == '\r' ? '\n' : text_.front();
  text_.remove_prefix(1);
  if (letter == '\n') ++line_;
  return letter;
}

}  // namespace faceveil::host
