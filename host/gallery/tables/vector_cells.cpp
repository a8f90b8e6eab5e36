// A table with each vector in one cell, as databases and pandas export it.
#include <fmt/format.h>

#include <algorithm>

#include "faceveil/encoding.hpp"
#include "faceveil/error.hpp"
#include "host/base/headings.hpp"
#include "host/base/table.hpp"
#include "host/gallery/tables/readers.hpp"

namespace faceveil::host {
namespace {

constexpr std::string_view kOpening = "[{(", kClosing = "]})";
// So many numbers in a cell are a vector even without brackets, and no date or decimal comma.
constexpr std::size_t kLeastBareValues = 8;

// Calls `take` with each word between the innermost brackets, or in all of a cell without any, and
// with the marks before it. NumPy 2 prints each value of a list as np.float32(0.5).
template <class Take>
void for_each_word(std::string_view cell, Take take) {
  if (const std::size_t square = cell.find('['); square != std::string_view::npos) {
    cell = cell.substr(square, cell.rfind(']') - square);
  }
  constexpr std::string_view kMarks = "[{(]}),; \t\r\n";
  for (std::size_t at = 0, last = 0;
       (at = cell.find_first_not_of(kMarks, at)) != std::string_view::npos;) {
    const std::string_view word = cell.substr(at, cell.find_first_of(kMarks, at) - at);
    const bool is_python = word.starts_with("np.") || word.starts_with("dtype=") ||
                           word == "array" || word == "tensor";
    if (!is_python) take(word, cell.substr(last, at - last));
    at += word.size();
    if (!is_python) last = at;
  }
}

std::size_t numbers_in_cell(std::string_view cell) {
  std::size_t numbers = 0, others = 0;
  for_each_word(cell, [&](std::string_view word, std::string_view /*gap*/) {
    ++(parse_value(word) ? numbers : others);
  });
  return numbers > others ? numbers : 0;
}

bool is_bracketed(std::string_view cell) {
  if (cell.starts_with("array(") || cell.starts_with("tensor(")) return true;
  return !cell.empty() && kOpening.find(cell.front()) != std::string_view::npos &&
         kClosing.find(cell.back()) != std::string_view::npos;
}

// The cell with the most numbers, so never a face's box. `is_split` is whether the separator is
// known to be the right one, or a whole row of numbers would pass for one cell.
std::optional<std::size_t> vector_place(const Row& row, bool is_split) {
  std::optional<std::size_t> best;
  std::size_t most = 0;
  for (std::size_t place = 0; place < row.cells.size(); ++place) {
    const std::size_t numbers = numbers_in_cell(row.cells[place]);
    const bool enough =
        is_bracketed(row.cells[place]) ? numbers >= 2 : is_split && numbers >= kLeastBareValues;
    if (enough && numbers > std::max(most, numbers_in(row))) best = place, most = numbers;
  }
  return best;
}

// Brackets hold a vector together as quotation marks would, for those who wrote none.
Row joined(Row row) {
  std::vector<std::string> cells;
  std::ptrdiff_t depth = 0;
  for (std::string& cell : row.cells) {
    const bool continues = depth > 0;
    if (continues || cell.starts_with('[')) {
      depth += std::ranges::count(cell, '[') - std::ranges::count(cell, ']');
    }
    if (continues) {
      cells.back() += ',' + cell;
    } else {
      cells.push_back(std::move(cell));
    }
  }
  row.cells = std::move(cells);
  return row;
}

// psql's line below the header, and its count at the end.
bool is_decoration(const Row& row) {
  return row.cells.size() == 1 &&
         (row[0].find_first_not_of("-+") == std::string_view::npos ||
          (row[0].starts_with('(') && (row[0].ends_with(" rows)") || row[0] == "(1 row)")));
}

class VectorCells {
 public:
  explicit VectorCells(const std::string& source) : source_(source) {}

  Embeddings::Storage read(RowReader rows) {
    while (std::optional<Row> given = rows.next()) {
      const Row row = joined(std::move(*given));
      if (!row.fault.empty()) fail(row, row.fault);
      if (row.cells.empty() && row.has_separator && !empty_line_) empty_line_ = row.line;
      if (row.cells.empty() || row.cells == header_.cells || is_decoration(row)) continue;
      if (!place_ && !start(row)) continue;
      add(row);
    }
    return std::move(table_);
  }

 private:
  // Returns false for a row above the values.
  bool start(const Row& row) {
    place_ = vector_place(row, true);
    if (!place_) {
      // A first row that lacks its vector must not pass for a title, which would shift every id.
      if (has_heading(header_, kVectorHeadings) ||
          (header_.cells.size() > 1 && has_heading(header_, kIdHeadings))) {
        fail(row, "it has no vector");
      }
      header_ = row;
      empty_line_.reset();
      return false;
    }
    constexpr std::string_view kAbsent[] = {"", "null", "none", "nan", "\\n", "[]", "{}"};
    if (header_.has_separator && row.cells.size() > 1 && is_heading(header_[*place_], kAbsent))
      fail(header_, "it has no vector");
    const bool has_header = header_.cells.size() >= row.cells.size();
    const auto named = std::ranges::find_if(
        header_.cells, [](const std::string& cell) { return is_heading(cell, kVectorHeadings); });
    if (has_header && named != header_.cells.end()) {
      place_ = named - header_.cells.begin();
      if (numbers_in_cell(row[*place_]) < 2) fail(row, "it has no vector");
    } else if (std::ranges::count(row.cells, numbers_in_cell(row[*place_]), numbers_in_cell) > 1 ||
               is_about_a_box(header_[*place_])) {
      fail(row, "it has two vectors, or only a box; call the column of the faces 'embedding'");
    }
    for (std::size_t place = 0; has_header && place < header_.cells.size(); ++place) {
      if (!is_heading(header_[place], kIdHeadings)) continue;
      name_places_.push_back(place);
      table_.names.push_back({header_.cells[place], {}});
    }
    return true;
  }

  void add(const Row& row) {
    const std::string_view cell = row[place_.value_or(0)];
    if (cell.find("...") != std::string_view::npos) {
      fail(row,
           "its vector was shortened with '...' when it was printed; export it with .tolist()");
    }
    if (std::ranges::count(cell, '[') != std::ranges::count(cell, ']'))
      fail(row, "its vector is cut short");
    std::size_t count = 0;
    std::optional<bool> has_commas;
    for_each_word(cell, [&](std::string_view word, std::string_view gap) {
      if (count > 0) {
        if (gap.find(']') != std::string_view::npos)
          fail(row, "its cell has several vectors; give each face a row");
        const bool is_comma = gap.find(',') != std::string_view::npos;
        if (has_commas.value_or(is_comma) != is_comma)
          fail(row, "its vector has commas between only some values; write decimals with a point");
        has_commas = is_comma;
      }
      const std::optional<double> value = parse_value(word);
      if (!value)
        fail(row, fmt::format("value {} is {}, which is not a number", count, excerpt(word)));
      if (++count > kMaxDim) fail(row, fmt::format("it has more than {} values", kMaxDim));
      table_.values.push_back(narrowed(*value));
    });
    if (table_.lines.empty()) table_.dim = count;
    if (count != table_.dim) {
      fail(row, fmt::format("its vector has {} values, but the first has {}", count, table_.dim));
    }
    for (std::size_t column = 0; column < name_places_.size(); ++column) {
      table_.names[column].cells.emplace_back(row[name_places_[column]]);
    }
    table_.lines.push_back(row.line);
    table_.first_empty_line = empty_line_;
  }

  [[noreturn]] void fail(const Row& row, std::string_view cause) const {
    throw Error(
        fmt::format("{}, row {} (line {}): {}", source_, table_.lines.size(), row.line, cause));
  }

  const std::string& source_;
  Embeddings::Storage table_;
  Row header_;
  std::optional<std::size_t> place_, empty_line_;
  std::vector<std::size_t> name_places_;
};

}  // namespace

std::optional<Embeddings::Storage> read_vector_cells(std::string_view text,
                                                     const std::string& source) {
  const std::optional<Table> named = Table::find(text, source, kVectorHeadings);
  const auto separators = named ? std::string(1, named->separator()) : std::string(";\t|,");
  for (const char separator : separators) {
    RowReader rows(text, separator);
    for (std::size_t count = 0; count <= kMaxTitleRows; ++count) {
      const std::optional<Row> row = rows.next();
      if (!row) break;
      if (vector_place(joined(*row), named.has_value())) {
        return VectorCells(source).read(RowReader(text, separator));
      }
    }
  }
  return std::nullopt;
}

}  // namespace faceveil::host
