// What the printers of results share.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "apps/common/console.hpp"
#include "apps/common/json.hpp"
#include "faceveil/video.hpp"

namespace faceveil::cli {

inline Json summary_json(const std::string& input, const VideoSummary& summary) {
  const char* status = summary.shortfall.empty() ? "complete" : "partial";
  if (!summary.refusal.empty()) status = "refused";
  return {{"input", input},
          {"status", status},
          {"scheme", name(summary.scheme)},
          {"frames", summary.extent.frames},
          {"first_frame", summary.extent.first},
          {"last_frame", summary.extent.first + summary.extent.frames - 1},
          {"faces", summary.faces},
          {"frames_with_faces", summary.frames_with_faces},
          {"width", summary.width},
          {"height", summary.height},
          {"pixel_format", summary.pixel_format},
          {"duration", summary.video_seconds},
          {"bytes", summary.bytes}};
}

// Prints a line for each of the first few items, and leaves the rest to --json.
template <class T, class Line>
void print_some(const std::vector<T>& items, Line line) {
  const std::size_t shown = std::min<std::size_t>(items.size(), 20);
  for (const T& item : std::span(items).first(shown)) print("    {}\n", line(item));
  if (shown < items.size()) print("    and {} more, which --json lists\n", items.size() - shown);
}

}  // namespace faceveil::cli
