#include "pipeline/track/template_tracker.hpp"

#include <opencv2/imgproc.hpp>

#include "pipeline/track/correlation.hpp"

namespace faceveil {
namespace {

// In pixels of the patch, which is as large as the face. So a face may be its own size off course.
constexpr int kPatch = 20, kReach = 20;
constexpr int kNearReach = 7;  // is tried first
// A patch is kept while it fits well, since each new one adds drift.
constexpr float kStale = 0.85F, kBeyondDoubt = 0.9F;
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

// The mean Y, U and V of the middle of a face, at each place within `reach`.
cv::Mat colours(const Scene& scene, const Box& box, int reach) {
  constexpr int kCore = 13;
  const int pixels = kCore + 2 * reach;
  const View view = {centre(box), {pixels, pixels}, kPatch / side(box)};
  cv::Mat all;
  cv::merge(std::vector{scene.grey(view, Scene::Beyond::Smear), scene.chroma(view)}, all);
  cv::boxFilter(all, all, CV_32F, {kCore, kCore});
  return all(cv::Rect(kCore / 2, kCore / 2, 2 * reach + 1, 2 * reach + 1));
}

// Light changes more than hue does, so brightness counts for less.
cv::Mat colour_costs(const cv::Mat_<cv::Vec3f>& seen, cv::Vec3f wanted) {
  cv::Mat_<float> costs(seen.size());
  std::transform(seen.begin(), seen.end(), costs.begin(), [&](const cv::Vec3f& colour) {
    const cv::Vec3f off = colour - wanted;
    return std::min(std::sqrt(0.1F * off[0] * off[0] + off[1] * off[1] + off[2] * off[2]) / 50,
                    0.8F);
  });
  return costs;
}

}  // namespace

TemplateTracker::TemplateTracker(const Scene& scene, const Box& box)
    : box_(box), previous_(centre(box)) {
  remember(scene);
  learn_colour(scene);
}

void TemplateTracker::learn_colour(const Scene& scene) {
  colour_ = colours(scene, box_, 0).at<cv::Vec3f>();
}

void TemplateTracker::remember(const Scene& scene) {
  patch_ = surroundings(scene, box_, kPatch);
  cv::Scalar mean, deviation;
  cv::meanStdDev(patch_, mean, deviation);
  if (deviation[0] < kMinContrast) patch_.release();
}

View TemplateTracker::outlook() const {
  constexpr int kPixels = 2 * (kPatch + kReach);
  return {centre(box_) + velocity_, {kPixels, kPixels}, kPatch / side(box_)};
}

cv::Point TemplateTracker::match(const Scene& scene) {
  cv::Point offset;
  // Both reaches read one view. A smaller one would round differently, and so change the track.
  const cv::Mat area = surroundings(scene, box_, kPatch + 2 * kReach);
  for (const int reach : {kNearReach, kReach}) {
    const cv::Point corner(kReach - reach, kReach - reach);
    const cv::Mat fits = correlations(area({corner, cv::Point(area.size()) - corner}), patch_);
    const cv::Mat scores = fits - detour_costs()({corner, fits.size()});
    double score = 0;
    cv::Point best;
    cv::minMaxLoc(scores, nullptr, &score, nullptr, &best);
    if (reach == kReach && fits.at<float>(best) < kBeyondDoubt) {
      // As in the Staple tracker: a head that turns or blurs loses its pattern before its colour.
      cv::minMaxLoc(scores - colour_costs(colours(scene, box_, kReach), colour_), nullptr, nullptr,
                    nullptr, &best);
    }
    fit_ = fits.at<float>(best);
    offset = best - cv::Point(reach, reach);
    // Not even a perfect fit further off would pay for its detour.
    if (score >= 1 - kDetourCost * (reach + 1) / kReach) break;
  }
  return offset;
}

void TemplateTracker::step(const Scene& scene) {
  previous_ = centre(box_);
  box_ += velocity_;
  fit_ = 0;
  const cv::Point offset = patch_.empty() ? cv::Point() : match(scene);
  if (!locked()) {
    velocity_ *= kCoasting;
    return;
  }
  const cv::Point2f detour = cv::Point2f(offset) * side(box_) / kPatch;
  box_ += detour;
  velocity_ += detour / 2;
  if (fit_ < kStale) remember(scene);
}

float TemplateTracker::likeness(const Scene& scene, const Box& box) const {
  if (patch_.empty()) return 0;
  const cv::Mat fits = correlations(surroundings(scene, box, kPatch + kPatch / 2), patch_);
  double best = 0;
  cv::minMaxLoc(fits, nullptr, &best);
  return static_cast<float>(best);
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
