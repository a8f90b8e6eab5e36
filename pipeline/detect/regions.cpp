#include "faceveil/regions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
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

bool is_key_frame_row(const host::Table& table, const host::Row& row) {
  static constexpr std::string_view kHeadings[] = {"keyframe",  "key frame", "key_frame",
                                                   "key-frame", "keyframes", "key frames"},
                                    kYes[] = {"yes", "y", "true", "x"},
                                    kNo[] = {"no", "n", "false", ""};
  const std::optional<std::size_t> place = table.column(kHeadings);
  if (!place || host::is_heading(row[*place], kNo)) return false;
  return host::is_heading(row[*place], kYes) ||
         table.whole_number(row, *place, "keyframe", 0, 1) == 1;
}

// `keys` are those of one track.
void fill_between(std::vector<Region> keys, RegionList& list) {
  constexpr std::uint64_t kMostRegions = 10'000'000;
  const auto fail = [&](const Region& key, const std::string& cause) {
    throw Error(fmt::format("{}, line {}: {}", list.source, key.line, cause));
  };
  const std::uint32_t track = keys.front().track;
  if (track == 0) fail(keys.front(), "a key frame needs a track, to tell whose it is");
  if (keys.size() == 1)
    fail(keys.front(), fmt::format("track {} has no second key frame to move to", track));
  std::ranges::stable_sort(keys, {}, &Region::frame);
  for (auto key = keys.begin() + 1; key != keys.end(); ++key) {
    const Region& before = *(key - 1);
    if (key->frame == before.frame)
      fail(*key, fmt::format("track {} has a key frame there in line {} too", track, before.line));
    if (key->frame - before.frame + list.regions.size() > kMostRegions)
      fail(*key, fmt::format("the key frames make more than {} rectangles", kMostRegions));
    std::ranges::copy(interpolate(before, *key), std::back_inserter(list.regions));
  }
}

}  // namespace

std::vector<Region> interpolate(const Region& earlier, const Region& later) {
  std::vector<Region> between;
  for (std::uint64_t frame = earlier.frame + 1; frame < later.frame; ++frame) {
    const auto moved = [&](std::int64_t from, std::int64_t to) {
      return from + 1.0 * (to - from) * (frame - earlier.frame) / (later.frame - earlier.frame);
    };
    Region& box = between.emplace_back(later);
    box.frame = frame;
    box.x = std::floor(moved(earlier.x, later.x));
    box.y = std::floor(moved(earlier.y, later.y));
    box.width = std::ceil(moved(earlier.x + earlier.width, later.x + later.width)) - box.x;
    box.height = std::ceil(moved(earlier.y + earlier.height, later.y + later.height)) - box.y;
  }
  return between;
}

RegionList parse_regions(std::string_view text, std::string source) {
  RegionList list{std::move(source), {}};
  std::map<std::uint32_t, std::vector<Region>> keys;
  read_rectangles(text, list.source, kRules[kFrame].headings,
                  [&](host::Table& table, const host::Row& row, std::size_t place, Region region) {
                    region.frame = cell(table, row, place, kFrame);
                    list.regions.push_back(region);
                    if (is_key_frame_row(table, row)) keys[region.track].push_back(region);
                  });
  for (auto& [track, frames] : keys) fill_between(std::move(frames), list);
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
