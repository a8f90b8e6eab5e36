// One sealed rectangle with its surroundings, and whose face restoring it would show.
#pragma once

#include <opencv2/core.hpp>
#include <variant>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/photo/locator.hpp"
#include "pipeline/restore/face_key.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

class FaceCrop {
 public:
  // All the faces of `frame` are restored.
  FaceCrop(const Frame& frame, const FrameInfo& info, const RecordInfo& record,
           Converter& converter);

  const FaceKey& key() const { return key_; }
  // Upright BGR.
  const cv::Mat& picture() const { return picture_; }

  // The rectangle's own face, if it has one that is fit to compare and shows no other.
  std::variant<LocatedFace, Obstacle> find_face(Locator& locator) const;
  // The others that lie over the middle of that face.
  std::vector<FaceKey> rectangles_over(const LocatedFace& face) const;

 private:
  struct Neighbour {
    FaceKey key;
    Box rect;
  };

  bool belongs_here(const LocatedFace& face) const;
  bool would_show(const LocatedFace& face) const;

  FaceKey key_;
  cv::Mat picture_;
  float zoom_ = 1;
  // In the picture's pixels.
  Box own_;
  std::vector<Neighbour> others_;  // stay masked when this one is restored
};

}  // namespace faceveil
