#include "host/base/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "faceveil/error.hpp"

namespace faceveil::host {
namespace {

// A tie goes to the earlier. The comma comes last, as it may be a decimal mark.
constexpr std::string_view kSeparators = ";\t|,";

// "1.000" and "1,000" are one in some countries and a thousand in others.
bool may_be_thousands(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t mark = text.find_first_of(".,");
  return mark >= 1 && mark <= 3 && text.size() == mark + 4 && !text.starts_with('0');
}

}  // namespace

bool is_heading(std::string_view cell, Headings headings) {
  return std::ranges::any_of(headings, [&](std::string_view heading) {
    return heading.size() == cell.size() && heading == lower_case(cell);
  });
}

bool has_heading(const Row& row, Headings headings) {
  return std::ranges::any_of(row.cells,
                             [&](const std::string& cell) { return is_heading(cell, headings); });
}

std::size_t numbers_in(const Row& row) {
  return std::ranges::count_if(
      row.cells, [](const std::string& cell) { return parse_value(cell).has_value(); });
}

bool is_table_name(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".csv" || extension == ".tsv";
}

Table::Table(std::string_view text, std::string source, char separator)
    : rows_(text, separator), source_(std::move(source)), separator_(separator) {}

std::optional<Table> Table::find(std::string_view text, const std::string& source,
                                 const std::function<bool(const Row&)>& starts,
                                 std::string_view separators) {
  std::optional<Table> best;
  for (const char separator : separators) {
    for (Table table(text, source, separator); table.titles_ <= kMaxTitleRows;) {
      std::optional<Row> row = table.rows_.next();
      if (!row || (best && row->line >= best->header_.line)) break;
      if (row->cells.empty()) continue;
      if (starts(*row)) {
        table.header_ = std::move(*row);
        best = std::move(table);
        break;
      }
      ++table.titles_;
    }
  }
  if (best && !best->header_.fault.empty()) best->fail(best->header_, best->header_.fault);
  return best;
}

std::optional<Table> Table::find(std::string_view text, const std::string& source,
                                 const std::function<bool(const Row&)>& starts) {
  std::optional<Table> table = find(text, source, starts, kSeparators);
  // Spaces only where nothing else will do: a title has them, and may have numbers.
  return table ? std::move(table) : find(text, source, starts, " ");
}

std::optional<Table> Table::find(std::string_view text, const std::string& source,
                                 Headings headings) {
  return find(
      text, source,
      [&](const Row& row) { return row.cells.size() >= 2 && has_heading(row, headings); },
      kSeparators);
}

bool Table::supply_header(Headings headings) {
  first_ = std::exchange(header_, {.cells = {headings.begin(), headings.end()}});
  return titles_ == 0;
}

std::optional<std::size_t> Table::column(Headings headings) const {
  std::optional<std::size_t> found;
  for (std::size_t place = 0; place < header_.cells.size(); ++place) {
    if (!is_heading(header_[place], headings)) continue;
    if (found) fail(header_, fmt::format("two columns are named {}", headings.front()));
    found = place;
  }
  return found;
}

std::optional<std::size_t> Table::likeliest_column(Headings headings) const {
  for (const std::string_view& heading : headings) {
    if (const std::optional<std::size_t> place = column({&heading, 1})) return place;
  }
  return std::nullopt;
}

std::optional<Row> Table::next() {
  while (std::optional<Row> row = first_ ? std::exchange(first_, std::nullopt) : rows_.next()) {
    if (!row->fault.empty()) fail(*row, row->fault);
    if (row->cells.empty() || row->cells == header_.cells) continue;
    // Or "Ruiz, Ana" and "Ruiz, Eva" would both become "Ruiz", and pass as each other.
    if (row->cells.size() > header_.cells.size()) {
      fail(*row, fmt::format("it has {} cells, but there are {} columns; a cell that holds the "
                             "separator needs quotation marks",
                             row->cells.size(), header_.cells.size()));
    }
    return row;
  }
  return std::nullopt;
}

std::int64_t Table::whole_number(const Row& row, std::size_t place, std::string_view name,
                                 std::int64_t min, std::int64_t max, std::string_view range) const {
  const std::string_view cell = row[place];
  if (cell.empty()) fail(row, fmt::format("{} is missing", name));
  const auto reject = [&](std::string_view cause) {
    fail(row, fmt::format("{} is {}, {}", name, excerpt(cell), cause));
  };
  const std::optional<double> value = parse_number(cell);
  if (!value) reject("which is not a number");
  if (may_be_thousands(cell)) reject("which is ambiguous; write it with no point or comma");
  if (*value != std::floor(*value)) reject("but must be a whole number");
  if (*value < static_cast<double>(min) || *value > static_cast<double>(max)) {
    reject(fmt::format("but {} {} to {}", range.empty() ? "must be from" : range, min, max));
  }
  return static_cast<std::int64_t>(*value);
}

void Table::fail(const Row& row, std::string_view cause) const {
  throw Error(fmt::format("{}, line {}: {}", source_, row.line, cause));
}

}  // namespace faceveil::host
