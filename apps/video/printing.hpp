// What the printers of results share.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "apps/common/console.hpp"
#include "apps/common/json.hpp"
#include "faceveil/video.hpp"

namespace faceveil::cli {

inline std::string clock_time(double seconds) {
  const long hundredths = std::lround(seconds * 100);
  return fmt::format("{}:{:05.2f}", hundredths / 6000, hundredths % 6000 / 100.0);
}

inline bool is_photo(const VideoSummary& summary) { return !summary.original_extension.empty(); }

inline Json summary_json(const std::string& input, const VideoSummary& summary) {
  const char* status = summary.shortfall.empty() ? "complete" : "partial";
  if (!summary.refusal.empty()) status = "refused";
  Json result = {{"input", input},
                 {"status", status},
                 {"scheme", name(summary.scheme)},
                 {"frames", summary.extent.frames},
                 {"first_frame", summary.extent.first},
                 {"last_frame", summary.extent.first + summary.extent.frames - 1},
                 {"faces", summary.faces},
                 {"tracks", summary.tracks},
                 {"frames_with_faces", summary.frames_with_faces},
                 {"width", summary.width},
                 {"height", summary.height},
                 {"pixel_format", summary.pixel_format},
                 {"duration", summary.video_seconds},
                 {"bytes", summary.bytes}};
  if (is_photo(summary)) result["original_extension"] = summary.original_extension;
  return result;
}

inline Json to_json(const Region& region) {
  return {{"frame", region.frame}, {"x", region.x},      {"y", region.y},
          {"w", region.width},     {"h", region.height}, {"track", region.track}};
}

inline Json to_json(const std::vector<Region>& regions) {
  Json list = Json::array();
  for (const Region& region : regions) list.push_back(to_json(region));
  return list;
}

// "2 tracks (310 masks)". Rectangles that were given without a number are no tracks.
inline std::string tracks_and_masks(const VideoSummary& summary) {
  if (summary.tracks == 0 || is_photo(summary)) return counted(summary.faces, "face");
  return fmt::format("{} ({})", counted(summary.tracks, "track"), counted(summary.faces, "mask"));
}

// Prints a line for each of the first few items, and leaves the rest to --json.
template <class T, class Line>
void print_some(const std::vector<T>& items, Line line) {
  const std::size_t shown = std::min<std::size_t>(items.size(), 20);
  for (const T& item : std::span(items).first(shown)) print("    {}\n", line(item));
  if (shown < items.size()) print("    and {} more, which --json lists\n", items.size() - shown);
}

}  // namespace faceveil::cli
