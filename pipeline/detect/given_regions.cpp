#include "pipeline/detect/given_regions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "faceveil/error.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil {
GivenRegions::GivenRegions(RegionList list, const Observer& observer)
    : list_(std::move(list)), observer_(observer) {
  if (!list_.source.empty() && list_.regions.empty())
    warn(observer, list_.source + " lists no rectangles");
  std::ranges::sort(list_.regions, {},
                    [](const Region& region) { return std::pair(region.frame, region.line); });
  // Key frames whose column was not understood would leave the faces between them bare.
  std::map<std::uint32_t, std::uint64_t> latest;
  const Region* leap = nullptr;
  for (const Region& region : list_.regions) {
    const std::uint64_t before =
        std::exchange(latest.try_emplace(region.track, region.frame).first->second, region.frame);
    if (region.frame == before + 1) return;
    if (region.frame > before && region.track != 0 && leap == nullptr) leap = &region;
  }
  if (leap == nullptr) return;
  warn(
      observer,
      fmt::format(
          "{}: track {} leaps over frames, which stay bare; a 1 in a column keyframe fills them in",
          place(*leap), leap->track));
}

void GivenRegions::add_to(Frame& frame) {
  frames_ = frame.index + 1;
  const Size size = frame.upright_size();
  for (; next_ < list_.regions.size() && list_.regions[next_].frame == frame.index; ++next_) {
    const Region& region = list_.regions[next_];
    const auto [x, y, width, height] = clipped_to(size, region);
    if (width == 0 || height == 0) {
      throw Error(fmt::format("{}: the rectangle lies outside the {}x{} picture", place(region),
                              size.width, size.height));
    }
    const bool clipped =
        std::cmp_not_equal(width, region.width) || std::cmp_not_equal(height, region.height);
    if (clipped && !std::exchange(warned_of_clipping_, true)) {
      warn(observer_, fmt::format("{}: the rectangle reaches past the {}x{} picture; it and any "
                                  "like it are cut to fit",
                                  place(region), size.width, size.height));
    }
    frame.faces.push_back({{x, y, width, height}, region.track});
  }
}

void GivenRegions::check_all_used(bool input_is_damaged) const {
  if (next_ == list_.regions.size()) return;
  const Region& region = list_.regions[next_];
  const std::string message = fmt::format("{}: there is no frame {}; the video has frames 0 to {}",
                                          place(region), region.frame, frames_ - 1);
  if (!input_is_damaged) throw Error(message);
  warn(observer_, message);
}

std::uint32_t GivenRegions::first_free_track() const {
  // The upper half of the numbers is left to the list, so that counting on cannot overflow.
  std::uint32_t highest = 0;
  for (const Region& region : list_.regions) {
    if (region.track < 1U << 31) highest = std::max(highest, region.track);
  }
  return highest + 1;
}

std::string GivenRegions::place(const Region& region) const {
  return fmt::format("{}, line {}", list_.source, region.line);
}

}  // namespace faceveil
