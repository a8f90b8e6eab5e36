// The one reader of tables: it finds the separator and the header, and gives the rows below.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "host/base/csv.hpp"

namespace faceveil::host {

inline constexpr std::size_t kMaxTitleRows = 100;

// In lower case. A cell may have any.
using Headings = std::span<const std::string_view>;

bool is_heading(std::string_view cell, Headings headings);
bool has_heading(const Row& row, Headings headings);
std::size_t numbers_in(const Row& row);

// Whether it ends in .csv or .tsv.
bool is_table_name(const std::filesystem::path& path);

// Borrows its text. Errors name `source` and the line.
class Table {
 public:
  // The table starts at the first row that passes the test, under whichever separator makes one
  // pass soonest. Rows of titles may stand above it.
  static std::optional<Table> find(std::string_view text, const std::string& source,
                                   const std::function<bool(const Row&)>& starts);
  // One of several columns, with such a heading among them. Spaces separate nothing.
  static std::optional<Table> find(std::string_view text, const std::string& source,
                                   Headings headings);

  char separator() const { return separator_; }
  // The row that passed the test.
  const Row& header() const { return header_; }
  // If that was no header but the first row: puts one in front. False if a title stands there.
  bool supply_header(Headings headings);

  // The place of the column with one of these headings. Throws Error if there are two.
  std::optional<std::size_t> column(Headings headings) const;
  // That of the first heading that the table has.
  std::optional<std::size_t> likeliest_column(Headings headings) const;

  // Passes over empty rows and repeats of the header. Throws Error for a malformed row.
  std::optional<Row> next();

  // Also "12,00" and "1.2e+01", as a spreadsheet and numpy.savetxt write 12. Throws Error, calling
  // the cell `name`, for anything else. `range` words the bounds, if "must be from" will not do.
  std::int64_t whole_number(const Row& row, std::size_t place, std::string_view name,
                            std::int64_t min, std::int64_t max, std::string_view range = {}) const;

  [[noreturn]] void fail(const Row& row, std::string_view cause) const;

 private:
  Table(std::string_view text, std::string source, char separator);
  static std::optional<Table> find(std::string_view text, const std::string& source,
                                   const std::function<bool(const Row&)>& starts,
                                   std::string_view separators);

  RowReader rows_;
  std::string source_;
  char separator_;
  Row header_;
  std::optional<Row> first_;  // if it was taken for the header
  std::size_t titles_ = 0;
};

}  // namespace faceveil::host
