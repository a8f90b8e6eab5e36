#include "faceveil/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <opencv2/core.hpp>

#include "faceveil/error.hpp"
#include "pipeline/picture/ellipse.hpp"

namespace faceveil {
namespace {

cv::Rect part_inside(const Region& region, cv::Size picture) {
  using Wide = cv::Rect_<std::int64_t>;
  const Wide part = Wide(region.x, region.y, region.width, region.height) &
                    Wide(0, 0, picture.width, picture.height);
  return {static_cast<int>(part.x), static_cast<int>(part.y), static_cast<int>(part.width),
          static_cast<int>(part.height)};
}

// Sets the regions in `mask` and clears all else. Returns their area.
int paint(cv::Mat& mask, std::span<const Region> regions) {
  mask = 0;
  for (const Region& region : regions) {
    const cv::Rect part = part_inside(region, mask.size());
    const bool is_round = region.shape == MaskShape::Ellipse;
    mask(part).setTo(1, is_round ? ellipse_mask(part, mask.size(), part.size()) : cv::Mat());
  }
  return cv::countNonZero(mask);
}

}  // namespace

Coverage measure_coverage(const VideoSummary& video, std::span<const Region> concealed,
                          const RegionList& labels) {
  struct Rectangles {
    std::vector<Region> concealed, labelled;
  };
  std::map<std::uint64_t, Rectangles> frames;
  // A recording can grow beyond the size of its first frame.
  cv::Size picture(video.width, video.height);
  for (const Region& region : concealed) {
    frames[region.frame].concealed.push_back(region);
    picture.width = std::max(picture.width, region.x + region.width);
    picture.height = std::max(picture.height, region.y + region.height);
  }
  const std::uint64_t first = video.extent.first, last = first + video.extent.frames - 1;
  for (const Region& label : labels.regions) {
    if (label.frame < first || label.frame > last) {
      throw Error(fmt::format("{}, line {}: there is no frame {}; the video has frames {} to {}",
                              labels.source, label.line, label.frame, first, last));
    }
    if (part_inside(label, picture).empty()) {
      throw Error(fmt::format("{}, line {}: the rectangle lies outside the {}x{} picture",
                              labels.source, label.line, picture.width, picture.height));
    }
    frames[label.frame].labelled.push_back(label);
  }

  Coverage coverage{.faces = labels.regions.size(),
                    .picture_area = video.extent.frames * video.width * video.height};
  cv::Mat mask(picture, CV_8U);
  for (const auto& [index, frame] : frames) {
    coverage.labelled_area += paint(mask, frame.labelled);
    coverage.concealed_area += paint(mask, frame.concealed);
    if (frame.labelled.empty()) continue;
    coverage.masks += frame.concealed.size();
    coverage.false_masks += std::ranges::count_if(frame.concealed, [&](const Region& region) {
      return std::ranges::none_of(frame.labelled, [&](const Region& label) {
        const cv::Rect face = part_inside(label, picture);
        return part_inside(region, picture).contains(face.tl() + cv::Point(face.size() / 2));
      });
    });
    for (const Region& label : frame.labelled) {
      const cv::Rect face = part_inside(label, picture);
      if (100.0 * cv::countNonZero(mask(face)) < double{kCoveredPercent} * face.area()) {
        coverage.missed.push_back(label);
      }
    }
  }
  return coverage;
}

}  // namespace faceveil
