// Follows a patch of the picture from frame to frame by its looks, forwards or backwards.
#pragma once

#include <opencv2/core.hpp>

#include "pipeline/detect/scene.hpp"

namespace faceveil {

class TemplateTracker {
 public:
  TemplateTracker(const Scene& scene, const Box& box);

  const Box& box() const { return box_; }
  // How well the last step found the patch: a correlation, or 1 after a correction.
  float fit() const { return fit_; }
  // Whether that was well enough. If not, the box has kept its course.
  bool locked() const { return fit_ >= 0.4F; }

  // How well its patch correlates with what lies in or very near a box.
  float likeness(const Scene& scene, const Box& box) const;

  // About all that the step after this one will look at.
  View outlook() const;
  // To the next scene.
  void step(const Scene& scene);
  // For when the box surely holds the face.
  void learn_colour(const Scene& scene);
  // In the same scene: the face is known to be here.
  void correct(const Scene& scene, const Box& box);
  // The next step is into a picture of other bounds.
  void rescale(const Box& from, const Box& to);
  // The same place of a sphere, a whole turn away.
  void shift(cv::Point2f by) { box_ += by, previous_ += by; }
  // One that goes the other way in time from here.
  TemplateTracker reversed() const;

 private:
  void remember(const Scene& scene);
  // Where the patch fits best, in its pixels from the box. Sets the fit.
  cv::Point match(const Scene& scene);

  Box box_;
  cv::Point2f previous_;  // the box's centre one step ago
  cv::Point2f velocity_;  // per step
  cv::Vec3f colour_;      // Y, U and V
  cv::Mat patch_;
  float fit_ = 1;
};

}  // namespace faceveil
