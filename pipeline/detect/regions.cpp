#include "faceveil/regions.hpp"

#include <algorithm>
#include <array>
#include <map>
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

std::int64_t cell(const host::Table& table, const host::Row& row, std::size_t place,
                  RegionColumn column) {
  const ColumnRule& rule = kRules[column];
  return table.whole_number(row, place, rule.headings[0], rule.min, rule.max);
}

// Calls `take` for each row, with the place of the column `first`, which it leaves unread.
void read_rectangles(
    std::string_view text, const std::string& source, host::Headings first,
    const std::function<void(host::Table&, const host::Row&, std::size_t, Region)>& take) {
  const std::string columns = std::string(first[0]) + ",x,y,w,h";
  std::optional<host::Table> table = host::Table::find(text, source, starts_regions);
  if (!table)
    throw Error(source + " has no header line " + columns + "; it must be CSV, saved as UTF-8");
  const host::Row& header = table->header();
  if (!is_region_header(header))
    table->fail(header, "the header " + columns + " must come before this row");
  std::array<std::size_t, kColumns> places{};
  for (int column = 0; column < kColumns; ++column) {
    const host::Headings headings = column == kFrame ? first : kRules[column].headings;
    const std::optional<std::size_t> place = table->column(headings);
    if (!place && column != kTrack) {
      table->fail(header,
                  "the header has no column " + std::string(headings[0]) + "; it needs " + columns);
    }
    places[column] = place.value_or(SIZE_MAX);
  }
  while (const std::optional<host::Row> row = table->next()) {
    const auto number = [&](RegionColumn column) {
      return column == kTrack && (*row)[places[kTrack]].empty()
                 ? 0
                 : cell(*table, *row, places[column], column);
    };
    take(*table, *row, places[kFrame],
         {.x = static_cast<std::int32_t>(number(kX)),
          .y = static_cast<std::int32_t>(number(kY)),
          .width = static_cast<std::int32_t>(number(kWidth)),
          .height = static_cast<std::int32_t>(number(kHeight)),
          .track = static_cast<std::uint32_t>(number(kTrack)),
          .line = row->line});
  }
}

}  // namespace

RegionList parse_regions(std::string_view text, std::string source) {
  RegionList list{std::move(source), {}};
  read_rectangles(text, list.source, kRules[kFrame].headings,
                  [&](host::Table& table, const host::Row& row, std::size_t place, Region region) {
                    region.frame = cell(table, row, place, kFrame);
                    list.regions.push_back(region);
                  });
  return list;
}

RegionList load_regions(const std::filesystem::path& path) {
  return parse_regions(read_input(path), path.string());
}

std::vector<LabelledPhoto> load_photo_labels(const std::filesystem::path& path) {
  static constexpr std::string_view kFile[] = {"file", "filename", "photo", "image"},
                                    kClear[] = {"clear"};
  std::map<std::filesystem::path, LabelledPhoto> by_file;
  read_rectangles(
      read_input(path), path.string(), kFile,
      [&](host::Table& table, const host::Row& row, std::size_t place, const Region& face) {
        const auto file = std::filesystem::path(row[place]).lexically_normal();
        if (!file.has_filename() || file.is_absolute() || *file.begin() == "..") {
          table.fail(row, "the file must be named from within the folder");
        }
        LabelledPhoto& photo =
            by_file.try_emplace(file, LabelledPhoto{file, {path}, {path}}).first->second;
        photo.faces.regions.push_back(face);
        const std::optional<std::size_t> clear = table.column(kClear);
        if (clear && !row[*clear].empty() && table.whole_number(row, *clear, "clear", 0, 1) == 1) {
          photo.clear_faces.regions.push_back(face);
        }
      });
  std::vector<LabelledPhoto> photos;
  photos.reserve(by_file.size());
  for (auto& [file, photo] : by_file) photos.push_back(std::move(photo));
  return photos;
}

}  // namespace faceveil
