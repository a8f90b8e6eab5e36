// Finds the faces of one picture with their landmarks, at any size and lean.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "kernels/common/instruction_set.hpp"
#include "kernels/yunet/network.hpp"
#include "pipeline/detect/box.hpp"
#include "pipeline/photo/alignment.hpp"

namespace faceveil {

// Pictures are BGR.
class Locator {
 public:
  explicit Locator(const std::filesystem::path& yunet);

  // The largest first. If none is upright, it tries the picture on its sides and upside down.
  std::vector<LocatedFace> in_photo(const cv::Mat& photo);

  // Each face once, the clearest first, as they appear in a square copy of `side` pixels that is
  // turned by `angle`. `side` is a multiple of 32. A smaller picture is not enlarged.
  std::vector<LocatedFace> survey(const cv::Mat& picture, int side, float angle = 0);

  // The face again, from a copy in which it is level and has the size that the net knows best, so
  // that its landmarks do not depend on how it was found. Nothing if it is no clear face there.
  std::optional<LocatedFace> look_closely(const cv::Mat& picture, const LocatedFace& face);

 private:
  std::vector<LocatedFace> search(const cv::Mat& picture, const cv::RotatedRect& area, int side);
  std::optional<LocatedFace> right_way_up(const cv::Mat& photo, const LocatedFace& face);

  kernels::yunet::Network net_;
  kernels::InstructionSet cpu_;
};

// Upright, and as large as the face.
inline Box plain_box(const LocatedFace& face) { return box_around(face.box.center, face.box.size); }

}  // namespace faceveil
