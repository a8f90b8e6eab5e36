#include "pipeline/card/card_planes.hpp"

#include "pipeline/detect/enhancement.hpp"
#include "pipeline/detect/scene.hpp"

namespace faceveil {
namespace {

constexpr int kOverviewPixels = 40'000;  // an eighth of 1080p each way
// Each miss is a wait, so a level that keeps being missed comes whole.
constexpr int kMostMisses = 2;

}  // namespace

CardPlanes::CardPlanes(host::Timeline& timeline, const Surface& surface)
    : plain_(timeline, surface) {
  std::vector<Window> overview;
  overview.reserve(5);
  for (int plane = 0; plane < 3; ++plane) overview.push_back(all_of(plane, overview_level(plane)));
  for (const cv::Rect& edge : seam_edges(all_of(0, 0).rect.size()))
    overview.push_back({0, 0, edge});
  fetch(std::move(overview), true);
}

// Colour is half the size to begin with.
int CardPlanes::overview_level(int plane) const {
  int level = 0;
  while (all_of(0, level).rect.area() > kOverviewPixels) ++level;
  return std::max(level - (plane > 0 ? 1 : 0), 0);
}

CardPlanes::Window CardPlanes::all_of(int plane, int level) const {
  const host::picture::Pyramid::Level own = plain_.level(plane, level);
  return {plane, level, {0, 0, own.width, own.height}};
}

bool CardPlanes::has(const Window& window) {
  return std::ranges::any_of(mirrors_[{window.plane, window.level}].filled,
                             [&](cv::Rect rect) { return (rect & window.rect) == window.rect; });
}

void CardPlanes::expect(std::vector<Window> windows) {
  std::erase_if(windows, [&](const Window& one) { return one.level >= overview_level(one.plane); });
  // In a crowd the windows add up to more than their level.
  std::map<std::pair<int, int>, double> shares;
  for (const auto& [plane, level, rect] : windows) {
    shares[{plane, level}] += 1.0 * rect.area() / all_of(plane, level).rect.area();
  }
  std::erase_if(windows, [&](const Window& one) { return shares[{one.plane, one.level}] > 1; });
  for (const auto& [which, share] : shares) {
    if (share > 1) windows.push_back(all_of(which.first, which.second));
  }
  if (!windows.empty()) fetch(std::move(windows));
}

void CardPlanes::fetch(std::vector<Window> windows, bool survey) {
  std::vector<host::picture::Pyramid::Window> wanted;
  for (const auto& [plane, level, rect] : windows) {
    const cv::Rect_<std::uint32_t> area(rect);
    wanted.push_back({plane, level, {area.x, area.y, area.width, area.height}});
  }
  fetches_.push_back({std::move(windows), plain_.fetch(wanted, survey)});
}

void CardPlanes::collect_oldest() {
  using host::picture::SurveyPoint;
  const host::Buffer& bytes = fetches_.front().download.wait();
  std::uint8_t* next = bytes.data();
  if (survey_.empty()) {
    survey_.assign(bytes.as<SurveyPoint>(), bytes.as<SurveyPoint>() + SurveyPoint::kCount);
    next += SurveyPoint::kCount * sizeof(SurveyPoint);
  }
  for (const auto& [plane, level, rect] : fetches_.front().windows) {
    Mirror& mirror = mirrors_[{plane, level}];
    mirror.pixels.create(all_of(plane, level).rect.size(), CV_8U);
    cv::Mat(rect.size(), CV_8U, next).copyTo(mirror.pixels(rect));
    mirror.filled.push_back(rect);
    next += rect.area();
  }
  fetches_.pop_front();
}

cv::Mat CardPlanes::pixels(const Window& window) {
  const auto [plane, level, rect] = window;
  Mirror& mirror = mirrors_[{plane, level}];
  if (level > overview_level(plane)) {
    if (mirror.pixels.empty()) mirror.pixels = halved(pixels(all_of(plane, level - 1)));
    return mirror.pixels;
  }
  while (!has(window) && !fetches_.empty()) collect_oldest();
  if (!has(window)) {
    const cv::Rect all = all_of(plane, level).rect;
    const cv::Rect around = (rect - cv::Point(rect.size()) + rect.size() * 2) & all;
    fetch({{plane, level, ++mirror.misses > kMostMisses ? all : around}});
    collect_oldest();
  }
  return mirror.pixels;
}

host::picture::Pyramid& CardPlanes::for_network(bool full_range) {
  if (!is_judged_) {
    if (survey_.empty()) collect_oldest();
    if (const auto needed = enhancement_for(survey_, full_range)) {
      enhanced_ = plain_.enhanced(*needed);
    }
    is_judged_ = true;
  }
  return enhanced_ ? *enhanced_ : plain_;
}

}  // namespace faceveil
