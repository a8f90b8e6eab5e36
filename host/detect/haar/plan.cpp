// Where a product is taken in float and where in double follows cv::CascadeClassifier, since the
// other choice now and then rounds to another pixel.
#include "host/detect/haar/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "faceveil/error.hpp"

namespace faceveil::host::haar {
namespace {

using namespace kernels::haar;

constexpr double kMinScaleFactor = 1.01;

int times(int length, float scale) {
  return static_cast<int>(std::lrint(static_cast<float>(length) * scale));
}

int over(int length, float scale) {
  return static_cast<int>(std::lrint(static_cast<float>(length) / scale));
}

void check(const Search& search, std::size_t cascade_count) {
  const Picture& picture = search.picture;
  if (std::min(picture.width, picture.height) < 0 ||
      std::max(picture.width, picture.height) > kMaxPictureSide) {
    throw UsageError(fmt::format("cannot search a picture of {}x{}: the limit is {} pixels a side",
                                 picture.width, picture.height, kMaxPictureSide));
  }
  if (std::isnan(search.scale_factor) || search.scale_factor < kMinScaleFactor) {
    throw UsageError(fmt::format("the scale factor must be at least {}", kMinScaleFactor));
  }
  for (const int index : search.cascades) {
    if (index < 0 || static_cast<std::size_t>(index) >= cascade_count) {
      throw UsageError(fmt::format("there is no cascade {} in a set of {}", index, cascade_count));
    }
  }
}

bool fits(const Picture& picture, int width, int height, double factor) {
  return std::rint(width * factor) <= picture.width && std::rint(height * factor) <= picture.height;
}

Pass pass_at(double factor, const Search& search, std::span<const Cascade> cascades) {
  const Picture& picture = search.picture;
  const auto scale = static_cast<float>(factor);
  Pass pass = {
      .picture = picture,
      .scale = scale,
      .level = {over(picture.width, scale), over(picture.height, scale), scale < 2 ? 2 : 1}};
  for (int slot = 0; slot < std::ssize(search.cascades); ++slot) {
    const Cascade& cascade = cascades[search.cascades[slot]];
    const int size = times(cascade.width, scale), rows = pass.level.rows(cascade.height);
    if (size < search.min_size || (search.max_size > 0 && size > search.max_size)) continue;
    if (!fits(picture, cascade.width, cascade.height, factor)) continue;
    if (rows == 0 || pass.level.columns(cascade.width) == 0) continue;
    pass.rows = std::max(pass.rows, rows);
    pass.cascades.push_back(search.cascades[slot]);
    pass.slots.push_back(slot);
  }
  return pass;
}

}  // namespace

std::vector<Pass> plan(std::span<const Search> searches, std::span<const Cascade> cascades) {
  std::vector<Pass> passes;
  for (std::size_t i = 0; i < searches.size(); ++i) {
    const Search& search = searches[i];
    check(search, cascades.size());
    // NOLINTBEGIN(bugprone-float-loop-counter): the scales must round as OpenCV's do
    for (double factor = 1; fits(search.picture, kMinWindow, kMinWindow, factor);
         factor *= search.scale_factor) {
      // NOLINTEND(bugprone-float-loop-counter)
      Pass pass = pass_at(factor, search, cascades);
      pass.search = i;
      if (!pass.cascades.empty()) passes.push_back(std::move(pass));
    }
  }
  return passes;
}

std::vector<Hits> to_boxes(std::span<const Search> searches, std::span<const Cascade> cascades,
                           std::span<const Pass> passes, PassHits hits) {
  std::vector<Hits> boxes;
  boxes.reserve(searches.size());
  for (const Search& search : searches) boxes.emplace_back(search.cascades.size());
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const Pass& pass = passes[i];
    std::ranges::sort(hits[i], {}, [](const Hit& hit) { return std::tuple(hit.row, hit.column); });
    for (const Hit& hit : hits[i]) {
      const Cascade& cascade = cascades[pass.cascades[hit.slot]];
      boxes[pass.search][pass.slots[hit.slot]].push_back(
          {times(hit.column * pass.level.step, pass.scale),
           times(hit.row * pass.level.step, pass.scale), times(cascade.width, pass.scale),
           times(cascade.height, pass.scale)});
    }
  }
  return boxes;
}

}  // namespace faceveil::host::haar
