// How well concealed rectangles cover labelled faces.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "faceveil/regions.hpp"
#include "faceveil/video.hpp"

namespace faceveil {

// A face is covered when so much of its box is concealed.
inline constexpr int kCoveredPercent = 90;

// Areas are in pixels, over all frames. Where rectangles overlap, a pixel counts once.
struct Coverage {
  std::uint64_t faces = 0;
  std::vector<Region> missed;
  std::uint64_t labelled_area = 0, concealed_area = 0, picture_area = 0;
  // In the frames that have labels. A false mask holds the middle of no labelled face.
  std::uint64_t masks = 0, false_masks = 0;

  std::uint64_t covered() const { return faces - missed.size(); }
  void add(const Coverage& more) {
    faces += more.faces;
    missed.insert(missed.end(), more.missed.begin(), more.missed.end());
    labelled_area += more.labelled_area;
    concealed_area += more.concealed_area;
    picture_area += more.picture_area;
    masks += more.masks;
    false_masks += more.false_masks;
  }
};

// `video` and `concealed` are what inspect_video gives. Only the part of a label that lies in the
// picture counts. Throws Error for one that lies outside the picture or the frames.
Coverage measure_coverage(const VideoSummary& video, std::span<const Region> concealed,
                          const RegionList& labels);

}  // namespace faceveil
