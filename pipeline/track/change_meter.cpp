#include "pipeline/track/change_meter.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <utility>

namespace faceveil {
namespace {

constexpr float kThumbnailSide = 64;
// A pixel has changed by a share of the picture's contrast, so that dark footage has cuts too.
constexpr double kChangedContrast = 0.45, kFewestLevels = 5, kMostLevels = 20;
constexpr double kLongestFlashSeconds = 0.25;
constexpr int kStirringFrames = 6, kStirringSide = 5;
constexpr double kCutShare = 0.3, kSuddenShare = 0.002;
constexpr double kSurprise = 2.5;  // times the recent share
constexpr double kMemory = 0.8;    // per frame; it bridges the repeats of a raised frame rate

double share_of(const cv::Mat& mask) {
  return cv::countNonZero(mask) / static_cast<double>(mask.total());
}

// The correlation of the gradients' directions, which a change of light leaves as they are.
double structural_likeness(const cv::Mat& a, const cv::Mat& b) {
  const auto directions = [](const cv::Mat& grey) {
    cv::Mat slopes[2], length, both;
    cv::Sobel(grey, slopes[0], CV_32F, 1, 0);
    cv::Sobel(grey, slopes[1], CV_32F, 0, 1);
    cv::magnitude(slopes[0], slopes[1], length);
    constexpr double kNoise = 12;
    for (cv::Mat& slope : slopes) slope /= length + kNoise;
    cv::merge(slopes, 2, both);
    return both;
  };
  const cv::Mat x = directions(a), y = directions(b);
  return x.dot(y) / std::max(cv::norm(x) * cv::norm(y), 1.0);
}

}  // namespace

bool ChangeMeter::Level::leaps_to(double share) {
  const double expected = kSurprise * recent_;
  // One leap barely counts, or it would hide the cut that ends a very short shot.
  recent_ = std::max(kMemory * recent_, std::min(share, expected + kSuddenShare));
  return share > expected;
}

Change ChangeMeter::next(const Scene& scene, double time) {
  const View view = View::of(scene.bounds(), kThumbnailSide / side(scene.bounds()));
  const cv::Mat now = scene.grey(view, Scene::Beyond::Smear);
  const bool resized = std::exchange(bounds_, scene.bounds()) != scene.bounds();
  may_be_jolt_ = false;
  if (resized) dissolves_.reset();
  dissolved_since_ = dissolves_.next(now);
  const auto white = [](const cv::Mat& grey) { return share_of(grey > 215); };
  if (!resized && white(now) > std::max(0.5, white(thumbnail_) + 0.3) &&
      time - time_ <= kLongestFlashSeconds) {
    return Change::Flash;
  }
  const cv::Mat before = std::exchange(thumbnail_, now);
  time_ = time;
  if (resized) {
    stirring_ = cv::Mat::zeros(view.size, CV_8U);
    return Change::Cut;
  }

  cv::Mat difference;
  cv::absdiff(before, now, difference);
  cv::Scalar means[2], deviations[2];
  cv::meanStdDev(before, means[0], deviations[0]);
  cv::meanStdDev(now, means[1], deviations[1]);
  const double levels = std::clamp(kChangedContrast * std::min(deviations[0][0], deviations[1][0]),
                                   kFewestLevels, kMostLevels);
  const cv::Mat changed = difference > levels;
  // What is black in both, as a stage's backdrop and the bars of a letterbox are, tells nothing.
  const double lit = std::max(
      share_of(cv::max(before, now) > std::min(32.0, std::max(means[0][0], means[1][0]))), 0.15);
  const double all = share_of(changed) / lit, fresh = share_of(changed & (stirring_ == 0));
  const bool is_cut = changed_.leaps_to(all) && all > kCutShare;
  const bool is_sudden = fresh_.leaps_to(fresh) && fresh > kSuddenShare;

  // What has just appeared is not yet motion: it may be gone, or another, in the next frame.
  stirring_ -= 1;
  if (is_cut) {
    const double likeness = structural_likeness(before, now);
    const bool relit = std::abs(means[0][0] - means[1][0]) > levels / 2 && likeness > 0.7;
    may_be_jolt_ = likeness > 0.35;
    return relit ? Change::Flash : Change::Cut;
  }
  if (is_sudden) return Change::Sudden;
  cv::Mat moving;
  cv::dilate(difference > levels / 2, moving, cv::Mat::ones(kStirringSide, kStirringSide, CV_8U));
  stirring_.setTo(kStirringFrames, moving);
  return Change::Gradual;
}

}  // namespace faceveil
