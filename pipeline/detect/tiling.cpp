#include "pipeline/detect/tiling.hpp"

#include <algorithm>

namespace faceveil {
namespace {

// One axis, cut into as few and as short tiles as will do.
struct Cuts {
  Cuts(int whole, Tiling tiling)
      : steps(std::max(
            cv::divUp(std::max(whole - tiling.overlap, 0), tiling.side - tiling.overlap) - 1, 0)),
        length(cv::roundUp(cv::divUp(whole + steps * tiling.overlap, steps + 1), tiling.multiple)),
        spare(whole - length) {}

  int start(int step) const { return steps == 0 ? 0 : spare * step / steps; }

  int steps, length, spare;
};

}  // namespace

std::vector<View> tiles(const View& whole, Tiling tiling) {
  const Cuts across(whole.size.width, tiling), down(whole.size.height, tiling);
  if (across.steps == 0 && down.steps == 0) return {whole};
  std::vector<View> all;
  for (int row = 0; row <= down.steps; ++row) {
    for (int column = 0; column <= across.steps; ++column) {
      const cv::Rect place(across.start(column), down.start(row), across.length, down.length);
      all.push_back(
          {whole.to_scene(centre(place)), place.size(), whole.zoom, whole.pose, whole.mirrored});
    }
  }
  return all;
}

std::vector<std::vector<View>> pyramid(const Box& area, float zoom, Pose pose, Tiling tiling) {
  std::vector<std::vector<View>> levels;
  for (; levels.empty() || levels.back().size() > 1; zoom *= kPyramidStep) {
    levels.push_back(tiles(View::of(area, zoom, pose, tiling.multiple), tiling));
  }
  return levels;
}

}  // namespace faceveil
