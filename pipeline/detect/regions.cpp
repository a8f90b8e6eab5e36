#include "faceveil/regions.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/base/table.hpp"

namespace faceveil {
namespace {

enum RegionColumn { kFrame, kX, kY, kWidth, kHeight, kTrack, kColumns };

struct ColumnRule {
  std::array<std::string_view, 2> headings;
  std::int64_t min, max;
};

constexpr std::int64_t kFar = 1'000'000, kLastFrame = 1'000'000'000'000'000;
constexpr ColumnRule kRules[kColumns] = {
    {{"frame", "frame"}, 0, kLastFrame}, {{"x", "x"}, -kFar, kFar},
    {{"y", "y"}, -kFar, kFar},           {{"w", "width"}, 1, kFar},
    {{"h", "height"}, 1, kFar},          {{"track", "track"}, 0, UINT32_MAX}};

bool is_region_header(const host::Row& row) {
  return std::ranges::count_if(kRules, [&](const ColumnRule& rule) {
           return host::has_heading(row, rule.headings);
         }) >= 3;
}

// Rows above the header are titles, unless they look like rectangles.
bool starts_regions(const host::Row& row) {
  return is_region_header(row) || host::numbers_in(row) >= 5;
}

}  // namespace

RegionList parse_regions(std::string_view text, std::string source) {
  std::optional<host::Table> table = host::Table::find(text, source, starts_regions);
  if (!table) {
    throw Error(source + " has no header line frame,x,y,w,h; it must be CSV, saved as UTF-8");
  }
  const host::Row& header = table->header();
  if (!is_region_header(header)) {
    table->fail(header, "the header frame,x,y,w,h must come before this row");
  }
  std::array<std::size_t, kColumns> places{};
  for (int column = 0; column < kColumns; ++column) {
    const std::optional<std::size_t> place = table->column(kRules[column].headings);
    if (!place && column != kTrack) {
      table->fail(header, "the header has no column " + std::string(kRules[column].headings[0]) +
                              "; it needs frame,x,y,w,h");
    }
    places[column] = place.value_or(SIZE_MAX);
  }

  RegionList list{std::move(source), {}};
  while (const std::optional<host::Row> row = table->next()) {
    const auto number = [&](RegionColumn column) -> std::int64_t {
      if (column == kTrack && (*row)[places[kTrack]].empty()) return 0;
      const ColumnRule& rule = kRules[column];
      return table->whole_number(*row, places[column], rule.headings[0], rule.min, rule.max);
    };
    list.regions.push_back({.frame = static_cast<std::uint64_t>(number(kFrame)),
                            .x = static_cast<std::int32_t>(number(kX)),
                            .y = static_cast<std::int32_t>(number(kY)),
                            .width = static_cast<std::int32_t>(number(kWidth)),
                            .height = static_cast<std::int32_t>(number(kHeight)),
                            .track = static_cast<std::uint32_t>(number(kTrack)),
                            .line = row->line});
  }
  return list;
}

RegionList load_regions(const std::filesystem::path& path) {
  return parse_regions(read_input(path), path.string());
}

}  // namespace faceveil
