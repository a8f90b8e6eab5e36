#include "faceveil/thresholds.hpp"

#include <algorithm>
#include <cmath>

namespace faceveil {
namespace {

using Origin = Threshold::Origin;
using Point = FalseMatchCurve::Point;

// The share of strangers who pass at least one of `tries` comparisons, were those independent. They
// are not, since some faces are common, and that only lowers it.
double rate_over(double rate, std::uint64_t tries) {
  return -std::expm1(static_cast<double>(tries) * std::log1p(-rate));
}

bool has_points(const std::optional<FalseMatchCurve>& curve) {
  return curve && !curve->points.empty();
}

Threshold given(std::int32_t value, const std::optional<FalseMatchCurve>& curve,
                std::uint64_t tries) {
  Threshold threshold{.value = value};
  if (!curve) return threshold;
  const auto point = std::ranges::find(curve->points, value, &Point::threshold);
  if (point == curve->points.end()) return threshold;
  return {value, Origin::Given, rate_over(point->rate, tries), point->miss_rate};
}

// The loosest point that keeps the rate and is not past `limit`, or else the strictest there is.
Threshold chosen(const FalseMatchCurve& curve, double rate, std::uint64_t tries,
                 std::optional<std::int32_t> limit) {
  auto point = curve.points.begin();
  while (point->threshold != limit && point + 1 != curve.points.end() &&
         rate_over(point[1].rate, tries) <= rate) {
    ++point;
  }
  const bool measured = point->rate >= curve.measured_to ||
                        (point->threshold != limit && rate >= rate_over(curve.measured_to, tries));
  return {point->threshold, measured ? Origin::Measured : Origin::Extrapolated,
          rate_over(point->rate, tries), point->miss_rate};
}

}  // namespace

std::optional<Threshold> Thresholds::verify() const {
  if (given_verify) return given(*given_verify, curve, 1);
  if (has_points(curve)) return chosen(*curve, fmr, 1, std::nullopt);
  return std::nullopt;
}

std::optional<Threshold> Thresholds::identify(std::uint64_t templates) const {
  templates = std::max<std::uint64_t>(templates, 1);
  if (given_identify) return given(*given_identify, curve, templates);
  std::optional<Threshold> one_to_one = verify();
  if (has_points(curve)) return chosen(*curve, fpir, templates, one_to_one->value);
  if (one_to_one) one_to_one->origin = Origin::Borrowed;
  return one_to_one;
}

std::optional<Threshold> Thresholds::identify(std::uint64_t templates, std::size_t beta) const {
  if (given_verify || given_identify || !curve) return std::nullopt;
  const auto above = curve->by_beta.lower_bound(beta);
  if (above == curve->by_beta.end()) return std::nullopt;
  const auto under = [&](const std::vector<Point>& points) {
    return Thresholds{.fmr = fmr, .fpir = fpir, .curve = {{points, curve->measured_to}}}.identify(
        templates);
  };
  const std::optional<Threshold> high = under(above->second);
  if (above->first == beta) return high;
  if (above == curve->by_beta.begin()) return std::nullopt;
  const auto below = std::prev(above);
  const std::optional<Threshold> low = under(below->second);
  if (!low || !high) return std::nullopt;
  // Strangers' scores grow faster than the root of beta, until they level off, so a straight line
  // over that root errs on the strict side.
  const double share = (std::sqrt(beta) - std::sqrt(below->first)) /
                       (std::sqrt(above->first) - std::sqrt(below->first));
  Threshold between = {
      static_cast<std::int32_t>(std::ceil(std::lerp(low->value, high->value, share))),
      std::max(low->origin, high->origin), std::max(low->rate, high->rate)};
  if (low->miss_rate && high->miss_rate) {
    between.miss_rate = std::lerp(*low->miss_rate, *high->miss_rate, share);
  }
  return between;
}

}  // namespace faceveil
