// Checks that the masks are where the faces go. They are not if the picture has been cropped,
// padded, mirrored or turned. Nothing authenticates the picture, so this goes by its looks, and
// bears any codec.
#pragma once

#include <cstdint>
#include <opencv2/core.hpp>
#include <vector>

#include "pipeline/restore/refusals.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

class MaskCheck {
 public:
  explicit MaskCheck(Refusals& refusals) : refusals_(refusals) {}

  // Frame 0 has the size of the visible picture. Refuses a picture that is not merely scaled.
  void check_size(const AVFrame& picture, Size first_frame);

  // All that is looked at of a picture that has not been resized.
  static std::vector<Rect> surroundings(const FrameInfo& info);
  // Around the restoring of a frame's faces. Only a sample of the frames is looked at.
  void before(const AVFrame& picture, const FrameInfo& info, Size visible);
  // `info` has only the records that were restored.
  void after(const AVFrame& picture, const FrameInfo& info);

  // Judges a recording that was too short to be judged on the way.
  void finish();

 private:
  struct Patch {
    Rect rect;
    cv::Rect inside;  // the same, in the samples
    cv::Mat samples;  // with a rim around it
    cv::Mat shared;   // of the rectangle: not 0 where another mask may have changed it
    cv::Rect middle;  // of the rectangle: what the mask surely fills
  };

  // For each kind of mask, how far the picture is from it, in levels of 255.
  using Errors = cv::Vec4d;

  int overflowing_edges(const Patch& patch, const cv::Mat& face, double level, double far) const;
  Errors errors_of(const Patch& patch, const cv::Mat& face) const;
  void judge();

  Refusals& refusals_;
  bool resized_ = false, judged_ = false;
  int smear_ = 0;  // in the frame's pixels
  std::vector<Patch> patches_;
  std::uint64_t frames_with_faces_ = 0;
  // Since the last judgement.
  Errors errors_;
  int frames_ = 0, faces_ = 0;
};

}  // namespace faceveil
