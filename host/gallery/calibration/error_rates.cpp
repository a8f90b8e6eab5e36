#include "host/gallery/calibration/error_rates.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace faceveil::host {

ErrorRates error_rates(std::span<const double> distances, std::span<const Pair> pairs,
                       std::optional<double> threshold) {
  std::vector<std::size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return distances[index]; });

  const double all = pairs.size(), same = std::ranges::count(pairs, true, &Pair::same);
  double false_matches = 0, misses = same;
  ErrorRates rates;
  const auto add_point = [&](double distance) {
    rates.curve.push_back({distance, (all - false_matches - misses) / all,
                           false_matches / (all - same), misses / same});
  };
  add_point(-1);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    pairs[order[rank]].same ? --misses : ++false_matches;
    const double distance = distances[order[rank]];
    if (rank + 1 == order.size() || distances[order[rank + 1]] != distance) add_point(distance);
  }

  // The first point has FMR 0 and FNMR 1, and the last the reverse, so the two cross in between.
  const auto gap = [](const OperatingPoint& point) { return point.fmr - point.fnmr; };
  const auto after = std::ranges::lower_bound(rates.curve, 0.0, {}, gap);
  const auto before = after - 1;
  rates.eer = std::lerp(before->fmr, after->fmr, gap(*before) / (gap(*before) - gap(*after)));

  rates.used = rates.best = std::ranges::max(rates.curve, {}, &OperatingPoint::accuracy);
  if (threshold) {
    rates.used = std::upper_bound(
        rates.curve.begin() + 1, rates.curve.end(), *threshold,
        [](double value, const OperatingPoint& point) { return value < point.threshold; })[-1];
    rates.used.threshold = *threshold;
  }
  return rates;
}

}  // namespace faceveil::host
