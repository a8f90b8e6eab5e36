#include "pipeline/track/dissolve_meter.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

namespace faceveil {
namespace {

using Grey = cv::Mat_<float>;

constexpr std::size_t kLags[] = {1, 2, 4, 8, 16};
constexpr int kBlock = 8, kFewestBlocks = 2;
constexpr int kFewestFrames = 3;    // motion blur passes for a blend, but not for long
constexpr double kLeastChange = 5;  // levels, root mean square
// As shares of the change's energy.
constexpr double kMostBend = 0.04, kLeastUnexplained = 0.14;

// In a dissolve a block changes evenly in time. So it does in slow motion and in changing light,
// but a fit of its gradients, as by Lucas and Kanade, and of its levels explains those.
bool blends(const Grey& before, const Grey& middle, const Grey& after, cv::Point corner) {
  double energy = 0, bend = 0;
  const auto each = [&](auto visit) {
    for (int y = corner.y; y < corner.y + kBlock; ++y) {
      for (int x = corner.x; x < corner.x + kBlock; ++x) visit(y, x, after(y, x) - before(y, x));
    }
  };
  each([&](int y, int x, double change) {
    const double off = middle(y, x) - before(y, x) - change / 2;
    energy += change * change;
    bend += off * off;
  });
  if (energy < kLeastChange * kLeastChange * kBlock * kBlock || bend > kMostBend * energy)
    return false;
  using Causes = cv::Vec<double, 6>;
  auto normal = cv::Matx66d::eye();
  Causes moments;
  each([&](int y, int x, double change) {
    const double across = middle(y, x + 1) - middle(y, x - 1),
                 down = middle(y + 1, x) - middle(y - 1, x);
    const Causes causes(across, down, across * (x - corner.x), down * (y - corner.y), middle(y, x),
                        16);
    normal += causes * causes.t();
    moments += causes * change;
  });
  return energy - moments.dot(normal.solve(moments, cv::DECOMP_CHOLESKY)) >
         kLeastUnexplained * energy;
}

}  // namespace

int DissolveMeter::next(const cv::Mat& thumbnail) {
  if (recent_.size() > 2 * std::ranges::max(kLags)) recent_.pop_back();
  Grey& now = recent_.emplace_front(thumbnail);
  cv::GaussianBlur(now, now, {5, 5},
                   0);  // or its gradients would not explain the motion of fine detail
  for (const std::size_t lag : kLags) {
    if (2 * lag >= recent_.size()) break;
    int blocks = 0;
    for (int y = 1; y + kBlock < now.rows; y += kBlock) {
      for (int x = 1; x + kBlock < now.cols; x += kBlock) {
        blocks += blends(recent_[2 * lag], recent_[lag], now, {x, y}) ? 1 : 0;
      }
    }
    if (blocks < kFewestBlocks) continue;
    if (++blending_ < kFewestFrames) return 0;
    blending_ = 0;
    recent_.resize(1);
    return static_cast<int>(lag) + 1;
  }
  blending_ = 0;
  return 0;
}

}  // namespace faceveil
