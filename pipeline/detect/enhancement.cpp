#include "pipeline/detect/enhancement.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "pipeline/detect/quantile.hpp"

namespace faceveil {
namespace {

// A picture is brightened until a tenth of it reaches this share of white.
constexpr double kBright = 0.45, kLeastGain = 2, kMostGain = 16;
constexpr double kLeastNoise = 4;  // a standard deviation, in levels

struct Survey {
  int bright;    // the level that a tenth of it exceeds
  double noise;  // the standard deviation
};

// Noise is measured by Immerkær's mask, at a low quantile so that texture does not count. What is
// quite flat, as the bars of a letterbox are, is left out.
Survey survey(const cv::Mat_<std::uint8_t>& luma) {
  constexpr int kGrid = 48;
  std::vector<int> levels, roughness;
  for (int i = 0; i < kGrid * kGrid; ++i) {
    const int y = 1 + i / kGrid * (luma.rows - 2) / kGrid,
              x = 1 + i % kGrid * (luma.cols - 2) / kGrid;
    const auto curve = [&](int row) {
      return luma(row, x - 1) - 2 * luma(row, x) + luma(row, x + 1);
    };
    levels.push_back(luma(y, x));
    if (curve(y - 1) == 0 && curve(y) == 0 && curve(y + 1) == 0) continue;
    roughness.push_back(std::abs(curve(y - 1) - 2 * curve(y) + curve(y + 1)));
  }
  constexpr double kMaskNorm = 6, kLowerQuartile = 0.319;  // of the half-normal distribution
  return {quantile(levels, 0.9), quantile(roughness, 0.25) / kMaskNorm / kLowerQuartile};
}

}  // namespace

std::array<cv::Mat, 3> enhanced(std::array<cv::Mat, 3> planes, bool full_range) {
  if (std::min(planes[0].rows, planes[0].cols) < 8) return planes;
  const double black = full_range ? 0 : 16, range = full_range ? 255 : 219;
  const auto [level, noise] = survey(planes[0]);
  // Reinhard's curve has this slope in the shadows, and clips no highlight.
  const double bright = std::clamp((level - black) / range, 0.001, 0.999);
  double gain = std::min(kBright / (1 - kBright) * (1 - bright) / bright, kMostGain);
  if (gain < kLeastGain) gain = 1;
  const auto factor = [&](double share) { return gain / (1 + (gain - 1) * share); };

  if (const double seen = noise * factor(bright); seen >= kLeastNoise && noise >= 1) {
    for (cv::Mat& plane : planes) {
      cv::Mat smooth;
      cv::GaussianBlur(plane, smooth, {}, std::clamp(seen / 10, 0.7, 1.6));
      plane = smooth;
    }
  }
  if (gain == 1) return planes;
  cv::Mat_<std::uint8_t> tones(1, 256), tints(1, 256);
  for (int i = 0; i < 256; ++i) {
    const double share = std::clamp((i - black) / range, 0.0, 1.0);
    tones(i) = cv::saturate_cast<std::uint8_t>(black + range * share * factor(share));
    tints(i) = cv::saturate_cast<std::uint8_t>(128 + (i - 128) * factor(2 * bright));
  }
  std::array<cv::Mat, 3> brighter;
  for (int i = 0; i < 3; ++i) cv::LUT(planes[i], i == 0 ? tones : tints, brighter[i]);
  return brighter;
}

}  // namespace faceveil
