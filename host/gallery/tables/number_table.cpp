// Rows of numbers as text: from a spreadsheet, numpy.savetxt, pandas or R.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "faceveil/error.hpp"
#include "host/base/headings.hpp"
#include "host/base/table.hpp"
#include "host/gallery/tables/readers.hpp"

namespace faceveil::host {
namespace {

// But "#N/A" is a spreadsheet's error.
bool is_comment(const Row& row) {
  return !row.cells.empty() && (row.cells[0] == "#" || row.cells[0].starts_with("# "));
}

bool is_values(const Row& row) {
  return row.cells.size() >= 2 && !is_comment(row) && 2 * numbers_in(row) > row.cells.size();
}

// Whether a column of that heading numbers or names the rows.
bool names_the_rows(std::string_view cell) {
  return is_heading(cell, kIdHeadings) || is_heading(cell, kFileHeadings) ||
         is_heading(cell, kRowNumberHeadings);
}

// If most columns are called as f0, f1, f2 are, in whatever order: their places, by their numbers.
std::map<std::size_t, std::size_t> numbered_columns(const Row& header) {
  std::map<std::string, std::map<std::size_t, std::size_t>> by_stem;
  for (std::size_t place = 0; place < header.cells.size(); ++place) {
    const std::string& cell = header.cells[place];
    const std::size_t digits = cell.find_last_not_of("0123456789") + 1;
    std::size_t index = 0;
    if (std::from_chars(cell.data() + digits, cell.data() + cell.size(), index).ec == std::errc() &&
        !by_stem[lower_case(cell.substr(0, digits))].emplace(index, place).second) {
      return {};
    }
  }
  for (auto& [stem, places] : by_stem) {
    const bool complete = places.rbegin()->first - places.begin()->first + 1 == places.size();
    if (complete && places.begin()->first <= 1 && 2 * places.size() > header.cells.size() &&
        (stem.empty() || !parse_number(stem + '0'))) {
      return std::move(places);
    }
  }
  return {};
}

// pandas calls its columns 0, 1, 2 and so on. A few such numbers might be values, though.
bool numbers_the_columns(const Row& row) {
  const auto places = numbered_columns(row);
  return places.size() >= 16 || (places.size() >= 3 && places.contains(0) &&
                                 std::ranges::is_sorted(std::views::values(places)));
}

bool is_surely_header(const Row& row) {
  return !numbered_columns(row).empty() || (row.cells.size() > 2 && has_heading(row, kIdHeadings));
}

class NumberTable {
 public:
  explicit NumberTable(const std::string& source) : source_(source) {}

  Embeddings::Storage read(RowReader rows) {
    while (std::optional<Row> row = rows.next()) {
      if (!row->fault.empty()) fail(*row, row->fault);
      if (row->cells.empty() && row->has_separator && !empty_line_) empty_line_ = row->line;
      if (row->cells.empty() || is_comment(*row)) continue;
      if (table_.lines.empty()) {
        if (!is_values(*row) || numbers_the_columns(*row)) {
          take_heading(std::move(*row));
          continue;
        }
        start(*row);
      }
      if (row->cells != header_.cells) add(*row);
    }
    if (table_.lines.empty()) throw Error(source_ + " has a header but no rows");
    refuse_column_of_ids(0, "first");
    refuse_column_of_ids(table_.dim - 1, "last");
    refuse_sum();
    return std::move(table_);
  }

 private:
  // A row above the values: a title, the header, or a first row that is damaged.
  void take_heading(Row row) {
    const bool is_header = is_surely_header(row);
    const bool all_alike = row.cells.size() > 1 &&
                           std::ranges::count(row.cells, row.cells[0]) == std::ssize(row.cells);
    if (!is_header && row.cells.size() == header_.cells.size() && is_surely_header(header_)) {
      if (!suspect_) suspect_ = std::move(row);
      return;
    }
    if (!suspect_ && !is_values(row) && (all_alike || numbers_in(row) > 0)) suspect_ = row;
    header_ = std::move(row);
    empty_line_.reset();
  }

  void start(const Row& first) {
    const bool has_header = header_.cells.size() >= first.cells.size();
    width_ = std::max(header_.cells.size(), first.cells.size());
    if (has_header) {
      for (const auto& [index, place] : numbered_columns(header_)) places_.push_back(place);
      for (const std::string_view heading : kIdHeadings) {
        const auto found = std::ranges::find(header_.cells, heading, lower_case);
        if (found == header_.cells.end()) continue;
        name_places_.push_back(found - header_.cells.begin());
        table_.names.push_back({*found, {}});
      }
    }
    if (places_.empty()) {
      for (std::size_t place = 0; place < width_; ++place) {
        if (!has_header || !names_the_rows(header_[place])) places_.push_back(place);
      }
    }
    if (places_.empty()) fail(header_, "no column holds values");
    table_.dim = places_.size();
    least_width_ = std::ranges::max(places_) + 1;
    // A damaged first row must not pass for a title, which would shift every id by one.
    if (suspect_ && (2 * suspect_->cells.size() > table_.dim + 4 ||
                     suspect_->cells.size() == first.cells.size() ||
                     numbers_in(*suspect_) == suspect_->cells.size())) {
      add(*suspect_);
    }
  }

  void add(const Row& row) {
    for (const std::string& cell : row.cells) {
      if (is_heading(cell, kTotalLabels)) fail(row, excerpt(cell) + " is no face; delete that row");
    }
    if (row.cells.size() < least_width_ || row.cells.size() > width_) {
      fail(row, fmt::format("its width is {}, but the table's is {}", row.cells.size(), width_));
    }
    for (std::size_t column = 0; column < places_.size(); ++column) {
      const std::string& cell = row.cells[places_[column]];
      const auto reject = [&](std::string_view cause) {
        fail(row, fmt::format("value {} is {}, {}", column, excerpt(cell), cause));
      };
      const std::optional<double> value = parse_value(cell);
      if (!value) reject("which is not a number");
      if (const std::size_t mark = cell.find_first_of(".,"); mark != std::string::npos) {
        if (decimal_mark_ == 0) decimal_mark_ = cell[mark];
        if (cell[mark] != decimal_mark_) {
          reject(fmt::format("but the decimal mark so far was '{}'; use one kind", decimal_mark_));
        }
      }
      table_.values.push_back(narrowed(*value));
    }
    for (std::size_t column = 0; column < name_places_.size(); ++column) {
      table_.names[column].cells.emplace_back(row[name_places_[column]]);
    }
    table_.lines.push_back(row.line);
    table_.first_empty_line = empty_line_;
  }

  float at(std::size_t row, std::size_t column) const {
    return table_.values[row * table_.dim + column];
  }

  // Unless a header says so, nothing tells whether such a column is one of the values.
  void refuse_column_of_ids(std::size_t column, std::string_view which) const {
    const auto rows = std::views::iota(std::size_t{0}, table_.lines.size());
    if (rows.size() < 4) return;
    const auto all = [&](auto test) { return std::ranges::all_of(rows, test); };
    const auto is_whole = [](float value) { return value == std::floor(value); };
    const float first = at(0, column);
    const bool counts = (first == 0 || first == 1) &&
                        all([&](std::size_t row) { return at(row, column) == first + row; });
    const bool stands_out =
        all([&](std::size_t row) { return is_whole(at(row, column)); }) &&
        !all([&](std::size_t row) { return at(row, column) == first; }) &&
        4 * std::ranges::count_if(table_.values, is_whole) < std::ssize(table_.values);
    if (!counts && !stands_out) return;
    throw Error(fmt::format("{}: its {} column {}; remove it, or call it '{}' in a header", source_,
                            which, counts ? "counts the rows" : "holds whole numbers, as ids are",
                            counts ? "row" : "id"));
  }

  // A spreadsheet's totals, under any label or none: the row that is the sum of all the others.
  // Long rows do not come near that by chance, which leaves room for rounded cells.
  void refuse_sum() const {
    const std::size_t rows = table_.lines.size(), dim = table_.dim;
    const auto is_bit = [](float value) { return value == 0 || value == 1; };
    if (rows < 3 || dim < 3 || std::ranges::all_of(table_.values, is_bit)) return;
    const double tolerance = dim >= 16 ? 0.1 : 1e-4;
    std::vector<double> sums(dim);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < dim; ++column) sums[column] += at(row, column);
    }
    for (std::size_t row = rows; row-- > 0;) {
      double error = 0, size = 0;
      for (std::size_t column = 0; column < dim; ++column) {
        error += std::pow(sums[column] - 2.0 * at(row, column), 2);
        size += std::pow(at(row, column), 2);
      }
      if (error < tolerance * tolerance * size) {
        fail(row, table_.lines[row], "it is the sum of the other rows, and no face; delete it");
      }
    }
  }

  [[noreturn]] void fail(std::size_t row, std::size_t line, std::string_view cause) const {
    throw Error(fmt::format("{}, row {} (line {}): {}", source_, row, line, cause));
  }
  [[noreturn]] void fail(const Row& row, std::string_view cause) const {
    fail(table_.lines.size(), row.line, cause);
  }

  const std::string& source_;
  Embeddings::Storage table_;
  Row header_;                  // the last row above the values
  std::optional<Row> suspect_;  // the first one up there that may be a damaged row of values
  std::vector<std::size_t> places_, name_places_;  // of the values and the names, among the cells
  std::optional<std::size_t> empty_line_;          // the first below the header
  std::size_t width_ = 0, least_width_ = 0;
  char decimal_mark_ = 0;
};

}  // namespace

Embeddings::Storage read_csv(std::string_view text, const std::string& source) {
  const std::optional<Table> table = Table::find(text, source, is_values);
  if (!table) {
    throw Error(source +
                " has no rows of numbers; it must be .npy, .npz, JSON, or CSV saved as UTF-8");
  }
  return NumberTable(source).read(RowReader(text, table->separator()));
}

}  // namespace faceveil::host
