// Detection error trade-off curves, on the usual axes: normal deviates of both rates.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "faceveil/evaluation.hpp"

namespace faceveil {
namespace {

constexpr double kLeft = 76, kTop = 56, kSide = 460;
constexpr double kTicks[] = {1e-6, 1e-5, 1e-4, 1e-3, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4};
constexpr double kHighest = 0.5;

// The inverse of the normal distribution function, within 7 deviations.
double deviate(double rate) {
  double low = -7, high = 7;
  while (high - low > 1e-4) {
    const double middle = (low + high) / 2;
    (std::erfc(-middle / std::numbers::sqrt2) / 2 < rate ? low : high) = middle;
  }
  return low;
}

class Plot {
 public:
  // The axes reach down to the tick below one error.
  explicit Plot(std::size_t pairs) {
    for (double tick : kTicks) {
      if (tick * pairs < 1 && tick <= 0.01) lowest_ = tick;
    }
  }

  std::string axes() const {
    std::string svg;
    for (double tick : kTicks) {
      if (tick < lowest_) continue;
      svg += fmt::format(R"(<path d="M{0:.1f} {2}v{4}M{3} {1:.1f}h{4}" stroke="#ddd"/>
<text x="{0:.1f}" y="{5}" text-anchor="middle">{7:g}</text>
<text x="{6}" y="{1:.1f}" dy="4" text-anchor="end">{7:g}</text>
)",
                         x(tick), y(tick), kTop, kLeft, kSide, kTop + kSide + 18, kLeft - 8,
                         100 * tick);
    }
    return svg +
           fmt::format(R"svg(<path d="M{0} {1}l{2} -{2}" stroke="#bbb" stroke-dasharray="2 4"/>
<rect x="{0}" y="{3}" width="{2}" height="{2}" fill="none" stroke="#444"/>
<text x="{4}" y="{5}" text-anchor="middle">False match rate (%)</text>
<text transform="translate(22 {6}) rotate(-90)" text-anchor="middle">False non-match rate (%)</text>
)svg",
                       kLeft, kTop + kSide, kSide, kTop, kLeft + kSide / 2, kTop + kSide + 42,
                       kTop + kSide / 2);
  }

  // With its line of the legend.
  std::string curve(const ErrorRates& rates, std::string_view label, std::string_view style,
                    int place) const {
    std::string points, last;
    for (const OperatingPoint& point : rates.curve) {
      if (point.fmr > kHighest || point.fnmr > kHighest) continue;
      std::string next = fmt::format("{:.1f},{:.1f} ", x(point.fmr), y(point.fnmr));
      if (next != last) points += next;
      last = std::move(next);
    }
    return fmt::format(R"(<polyline points="{0}" fill="none" stroke-linejoin="round" {1}/>
<path d="M{2} {3}h32" {1}/><text x="{4}" y="{3}" dy="4">{5}: EER {6:.2f}%</text>
)",
                       points, style, kLegendLeft, legend_y(place), kLegendLeft + 40, label,
                       100 * rates.eer);
  }

  std::string mark(const OperatingPoint& point, int place) const {
    constexpr char kRing[] = R"(r="6" fill="none" stroke="#111" stroke-width="2")";
    return fmt::format(R"(<circle cx="{0:.1f}" cy="{1:.1f}" {2}/><circle cx="{3}" cy="{4}" {2}/>
<text x="{5}" y="{4}" dy="4">Threshold {6}</text>
)",
                       x(point.fmr), y(point.fnmr), kRing, kLegendLeft + 16, legend_y(place),
                       kLegendLeft + 40, point.threshold);
  }

  static std::string legend_box() {
    return fmt::format(R"(<rect x="{}" y="{}" width="270" height="94" fill="#fff" stroke="#bbb"/>)",
                       kLegendLeft - 10, kTop + 8);
  }

 private:
  static constexpr double kLegendLeft = kLeft + kSide - 268;
  static double legend_y(int place) { return kTop + 25 + 20 * place; }

  // A rate of zero lies on the axis.
  double along(double rate) const {
    const double low = deviate(lowest_);
    return kSide * (deviate(std::clamp(rate, lowest_, kHighest)) - low) / (deviate(kHighest) - low);
  }
  double x(double fmr) const { return kLeft + along(fmr); }
  double y(double fnmr) const { return kTop + kSide - along(fnmr); }

  double lowest_ = kTicks[0];
};

}  // namespace

std::string det_plot(const Evaluation& evaluation) {
  const Plot plot(std::max(evaluation.same_pairs, evaluation.different_pairs));
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="560" height="576" viewBox="0 0 560 576"
 font-family="sans-serif" font-size="13" fill="#111">
<rect width="560" height="576" fill="#fff"/>
<text x="{0}" y="24" font-size="16" font-weight="bold">Detection error trade-off</text>
<text x="{0}" y="44">{1} pairs of one person, {2} of two</text>
)",
      kLeft, evaluation.same_pairs, evaluation.different_pairs);
  svg += plot.axes() + Plot::legend_box();
  svg +=
      plot.curve(evaluation.cosine, "Floats, by cosine", R"(stroke="#777" stroke-width="1.5")", 0);
  svg += plot.curve(evaluation.plain, "Plain templates", R"(stroke="#f0b860" stroke-width="5")", 1);
  svg += plot.curve(evaluation.encrypted, "Protected templates",
                    R"(stroke="#0060a8" stroke-width="2" stroke-dasharray="6 3")", 2);
  return svg + plot.mark(evaluation.encrypted.used, 3) + "</svg>\n";
}

}  // namespace faceveil
