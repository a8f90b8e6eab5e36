// Checks that the masks are where the faces go. They are not if the picture has been cropped,
// padded, mirrored or turned. Nothing authenticates the picture, so this goes by its looks, and
// bears any codec.
#pragma once

#include <cstdint>
#include <opencv2/core.hpp>
#include <vector>

#include "pipeline/frame.hpp"
#include "pipeline/restore/refusals.hpp"

namespace faceveil {

class MaskCheck {
 public:
  explicit MaskCheck(Refusals& refusals) : refusals_(refusals) {}

  // Frame 0 has the size of the visible picture. Refuses a picture that is not merely scaled.
  void check_size(const AVFrame& visible, Size first_frame);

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
  };

  bool is_too_large(const Patch& patch, const cv::Mat& face) const;
  bool is_mask(const Patch& patch, const cv::Mat& face) const;
  void refuse();

  Refusals& refusals_;
  bool resized_ = false;
  int smear_ = 0;  // in the frame's pixels
  std::vector<Patch> patches_;
  std::uint64_t frames_with_faces_ = 0, fits_ = 0, misfits_ = 0, misfits_in_a_row_ = 0;
};

}  // namespace faceveil
