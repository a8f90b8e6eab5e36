#include "pipeline/detect/enhancement.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <utility>
#include <vector>

#include "pipeline/detect/quantile.hpp"

namespace faceveil {
namespace {

// A picture is brightened until a tenth of it reaches this share of white.
constexpr double kBright = 0.45, kLeastGain = 2, kMostGain = 16;
constexpr double kLeastNoise = 4;  // a standard deviation, in levels

using host::picture::SurveyPoint;

struct Remedy {
  double blur = 0;  // a Gaussian's standard deviation
  bool brightens = false;
  decltype(host::picture::Enhancement::tones) tones;
};

Remedy remedy_for(std::span<const SurveyPoint> survey, bool full_range) {
  // Noise is measured at a low quantile so that texture does not count. What is quite flat, as the
  // bars of a letterbox are, is left out.
  std::vector<int> levels, roughness;
  for (const SurveyPoint& point : survey) {
    levels.push_back(point.level);
    if (point.roughness != SurveyPoint::kFlat) roughness.push_back(point.roughness);
  }
  constexpr double kMaskNorm = 6, kLowerQuartile = 0.319;  // of the half-normal distribution
  const double noise = quantile(roughness, 0.25) / kMaskNorm / kLowerQuartile;

  // Reinhard's curve has this slope in the shadows, and clips no highlight.
  const double black = full_range ? 0 : 16, range = full_range ? 255 : 219;
  const double bright = std::clamp((quantile(levels, 0.9) - black) / range, 0.001, 0.999);
  double gain = std::min(kBright / (1 - kBright) * (1 - bright) / bright, kMostGain);
  if (gain < kLeastGain) gain = 1;
  const auto factor = [&](double share) { return gain / (1 + (gain - 1) * share); };

  Remedy remedy{.brightens = gain != 1};
  if (const double seen = noise * factor(bright); seen >= kLeastNoise && noise >= 1) {
    remedy.blur = std::clamp(seen / 10, 0.7, 1.6);
  }
  for (int i = 0; i < 256; ++i) {
    const double share = std::clamp((i - black) / range, 0.0, 1.0);
    remedy.tones[0][i] =
        cv::saturate_cast<std::uint8_t>(gain == 1 ? i : black + range * share * factor(share));
    remedy.tones[1][i] = cv::saturate_cast<std::uint8_t>(128 + (i - 128) * factor(2 * bright));
  }
  return remedy;
}

// The weights of cv::GaussianBlur for bytes: in 256ths, each rounded with the error of the last.
kernels::picture::Smoothing gaussian(double deviation) {
  kernels::picture::Smoothing filter{.radius = cvRound(6 * deviation + 1) / 2};
  const cv::Mat_<double> exact = cv::getGaussianKernel(2 * filter.radius + 1, deviation);
  double error = 0;
  for (int i = 0; i < filter.radius; ++i) {
    const double wanted = 256 * exact(i) + error;
    filter.weights[filter.radius - i] = cvRound(wanted);
    filter.weights[0] -= 2 * cvRound(wanted);
    error = wanted - cvRound(wanted);
  }
  return filter;
}

}  // namespace

std::array<cv::Mat, 3> enhanced(std::array<cv::Mat, 3> planes, bool full_range) {
  const cv::Mat luma = planes[0];
  if (std::min(luma.rows, luma.cols) < 8) return planes;
  std::vector<SurveyPoint> survey(SurveyPoint::kCount);
  for (int i = 0; i < SurveyPoint::kCount; ++i) {
    survey[i] = SurveyPoint::of(luma.data, static_cast<int>(luma.step), luma.cols, luma.rows, i);
  }
  const Remedy remedy = remedy_for(survey, full_range);
  for (int i = 0; i < 3; ++i) {
    // Each step writes to new memory.
    if (remedy.blur > 0) cv::GaussianBlur(std::exchange(planes[i], {}), planes[i], {}, remedy.blur);
    if (remedy.brightens) cv::LUT(std::exchange(planes[i], {}), remedy.tones[i > 0], planes[i]);
  }
  return planes;
}

std::optional<host::picture::Enhancement> enhancement_for(std::span<const SurveyPoint> survey,
                                                          bool full_range) {
  const Remedy remedy = remedy_for(survey, full_range);
  if (remedy.blur == 0 && !remedy.brightens) return std::nullopt;
  return {{remedy.blur > 0 ? gaussian(remedy.blur) : kernels::picture::Smoothing(), remedy.tones}};
}

}  // namespace faceveil
