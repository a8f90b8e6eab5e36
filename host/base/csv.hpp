// The rows, cells and numbers of text, as people and spreadsheets save it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faceveil::host {

// Twice the values of the longest embedding.
inline constexpr std::size_t kMaxCells = 1 << 16;

// Without the spaces, tabs and no-break spaces around it.
std::string_view trimmed(std::string_view text);

// Of ASCII letters.
std::string lower_case(std::string_view text);

// With a point or a comma as its decimal mark, and any sign or exponent; also "nan" and "inf".
std::optional<double> parse_number(std::string_view text);

// The same, or "true" or "false" in any letter case, as 1 or 0.
std::optional<double> parse_value(std::string_view text);

// For messages: in quotation marks, escaped, and cut if it is long.
std::string excerpt(std::string_view cell);

struct Row {
  std::size_t line = 0;
  std::vector<std::string> cells;  // trimmed, less the empty ones at the end
  std::string_view fault;          // why the cells cannot be trusted, if they cannot
  bool has_separator = false;

  // Empty past the end.
  std::string_view operator[](std::size_t place) const {
    return place < cells.size() ? cells[place] : std::string_view();
  }
};

// Splits text into rows and cells by RFC 4180, in linear time. Any kind of line end will do, and a
// row may start with a byte order mark. Where the separator is a space, a run of them counts as
// one.
class RowReader {
 public:
  RowReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  std::optional<Row> next();
  // The next line whole, as one trimmed cell or none, in which quotation marks mean nothing.
  std::optional<Row> next_line();

 private:
  bool start_row();
  char take();
  bool take_quoted(std::string& cell);

  std::string_view text_;
  char separator_;
  std::size_t line_ = 1;
};

}  // namespace faceveil::host
