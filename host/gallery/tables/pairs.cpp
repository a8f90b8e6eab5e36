// Files of pairs, with the columns a,b,same.
#include <fmt/format.h>

#include <algorithm>

#include "faceveil/error.hpp"
#include "faceveil/evaluation.hpp"
#include "faceveil/files.hpp"
#include "host/base/table.hpp"

namespace faceveil {
namespace {

constexpr std::string_view kPairHeadings[] = {"a", "b", "same"};

bool is_pairs_header(const host::Row& row) {
  return std::ranges::all_of(kPairHeadings, [&](const std::string_view& heading) {
    return host::has_heading(row, {&heading, 1});
  });
}

bool starts_pairs(const host::Row& row) {
  return is_pairs_header(row) || (row.cells.size() >= 3 && host::numbers_in(row) >= 2);
}

bool is_same(const host::Table& table, const host::Row& row, std::size_t place) {
  const std::string word = host::lower_case(row[place]);
  if (word.empty()) table.fail(row, "same is missing");
  const std::optional<double> value = host::parse_value(word);
  if (value == 1 || word == "yes") return true;
  if (value == 0 || word == "no") return false;
  table.fail(row, fmt::format("same is {}, but must be 1 or 0", host::excerpt(row[place])));
}

}  // namespace

std::vector<Pair> load_pairs(const std::filesystem::path& path, const Embeddings& rows) {
  const std::string text = read_input(path), source = path.string();
  std::optional<host::Table> table = host::Table::find(text, source, starts_pairs);
  // With no header there can be no title either, and the columns are in the usual order.
  if (!table || (!is_pairs_header(table->header()) && !table->supply_header(kPairHeadings))) {
    throw Error(source + " has no header line a,b,same; it must be CSV, saved as UTF-8");
  }
  const auto place = [&](std::size_t index) { return *table->column({&kPairHeadings[index], 1}); };
  const std::size_t a = place(0), b = place(1), same = place(2);
  const std::string range = fmt::format("the rows of {} are", rows.source());
  const std::int64_t last = static_cast<std::int64_t>(rows.rows()) - 1;

  std::vector<Pair> pairs;
  while (const std::optional<host::Row> row = table->next()) {
    pairs.push_back({static_cast<std::size_t>(table->whole_number(*row, a, "a", 0, last, range)),
                     static_cast<std::size_t>(table->whole_number(*row, b, "b", 0, last, range)),
                     is_same(*table, *row, same)});
  }
  if (pairs.empty()) throw Error(source + " has a header but no pairs");
  return pairs;
}

}  // namespace faceveil
