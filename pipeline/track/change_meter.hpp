// Tells how a scene differs from the one before it.
#pragma once

#include <opencv2/core.hpp>

#include "pipeline/detect/scene.hpp"
#include "pipeline/track/dissolve_meter.hpp"

namespace faceveil {

enum class Change {
  Gradual,
  Sudden,  // something has appeared where nothing was moving
  Flash,   // the same shot in another light, or washed out for a moment
  Cut,     // a new shot, a new size, or the first frame
};

// Each change is judged against those just before it, so that steady motion is no cut.
class ChangeMeter {
 public:
  // `time` is in seconds.
  Change next(const Scene& scene, double time);
  // Whether the last cut kept much of the scenery, and so may have been only a jolt.
  bool may_be_jolt() const { return may_be_jolt_; }
  // As DissolveMeter::next gave for the last scene.
  int dissolved_since() const { return dissolved_since_; }

 private:
  // Follows a share of the picture, and tells when it leaps.
  class Level {
   public:
    bool leaps_to(double share);

   private:
    double recent_ = 0;  // the highest of late
  };

  Box bounds_;
  cv::Mat thumbnail_;  // of the last scene that was not washed out
  double time_ = 0;    // of that scene
  cv::Mat stirring_;   // for each of its pixels, how many more frames it counts as in motion
  bool may_be_jolt_ = false;
  DissolveMeter dissolves_;
  int dissolved_since_ = 0;
  Level changed_, fresh_;
};

}  // namespace faceveil
