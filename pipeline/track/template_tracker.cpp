#include "pipeline/track/template_tracker.hpp"

#include <opencv2/imgproc.hpp>

namespace faceveil {
namespace {

// In pixels of the patch, which is as large as the face. So a face may be its own size off course.
constexpr int kPatch = 20, kReach = 20;
// A patch is kept while it fits well, since each new one adds drift.
constexpr float kStale = 0.85F;
constexpr float kDetourCost = 0.2F;  // at full reach; it tells a face from its neighbour
constexpr double kMinContrast = 2;   // a flat patch fits anywhere
constexpr float kCoasting = 0.9F;    // of the velocity is left after a step without grip

const cv::Mat& detour_costs() {
  static const cv::Mat costs = [] {
    cv::Mat_<float> table(2 * kReach + 1, 2 * kReach + 1);
    for (int y = 0; y < table.rows; ++y) {
      for (int x = 0; x < table.cols; ++x) {
        table(y, x) = kDetourCost * std::hypot(x - kReach, y - kReach) / kReach;
      }
    }
    return cv::Mat(table);
  }();
  return costs;
}

cv::Mat surroundings(const Scene& scene, const Box& box, int pixels) {
  return scene.grey({centre(box), {pixels, pixels}, kPatch / side(box)}, Scene::Beyond::Smear);
}

}  // namespace

TemplateTracker::TemplateTracker(const Scene& scene, const Box& box)
    : box_(box), previous_(centre(box)) {
  remember(scene);
}

void TemplateTracker::remember(const Scene& scene) {
  patch_ = surroundings(scene, box_, kPatch);
  cv::Scalar mean, deviation;
  cv::meanStdDev(patch_, mean, deviation);
  if (deviation[0] < kMinContrast) patch_.release();
}

void TemplateTracker::step(const Scene& scene) {
  previous_ = centre(box_);
  box_ += velocity_;
  fit_ = 0;
  cv::Point best;
  if (!patch_.empty()) {
    cv::Mat fits;
    cv::matchTemplate(surroundings(scene, box_, kPatch + 2 * kReach), patch_, fits,
                      cv::TM_CCOEFF_NORMED);
    cv::minMaxLoc(fits - detour_costs(), nullptr, nullptr, nullptr, &best);
    fit_ = fits.at<float>(best);
  }
  if (!locked()) {
    velocity_ *= kCoasting;
    return;
  }
  const cv::Point2f detour = cv::Point2f(best - cv::Point(kReach, kReach)) * side(box_) / kPatch;
  box_ += detour;
  velocity_ += detour / 2;
  if (fit_ < kStale) remember(scene);
}

void TemplateTracker::correct(const Scene& scene, const Box& box) {
  // With grip, the patch measures motion better than a detector's unsteady boxes do.
  if (!locked()) velocity_ = (velocity_ + centre(box) - previous_) / 2;
  box_ = box;
  fit_ = 1;
  remember(scene);
}

void TemplateTracker::rescale(const Box& from, const Box& to) {
  const float across = to.width / from.width, down = to.height / from.height;
  box_ = {box_.x * across, box_.y * down, box_.width * across, box_.height * down};
  velocity_ = {velocity_.x * across, velocity_.y * down};
}

TemplateTracker TemplateTracker::reversed() const {
  TemplateTracker other = *this;
  other.velocity_ = -velocity_;
  return other;
}

}  // namespace faceveil
