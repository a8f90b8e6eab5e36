#include "faceveil/calibration.hpp"

#include <fmt/format.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>
#include <unordered_map>

#include "faceveil/error.hpp"
#include "faceveil/fit.hpp"
#include "host/gallery/calibration/thinned.hpp"
#include "host/gallery/idface/budget.hpp"
#include "host/gallery/plain.hpp"

namespace faceveil {
namespace {

using host::thinned;
using Indices = std::vector<std::size_t>;
using Histogram = std::vector<std::uint64_t>;  // of pairs, by distance

constexpr std::array kQuartiles = {0.25, 0.5, 0.75};
constexpr std::size_t kMinRows = 4;
// More rows than this would cost time and move nothing; they are thinned evenly.
constexpr std::size_t kMaxFitRows = 20'000;
constexpr std::size_t kMaxCompareRows = 10'000;
constexpr std::uint64_t kMinPairs = 100;
// Thirty errors fix a rate to about 30%, with 90% confidence.
constexpr double kErrorsToMeasure = 30;

Encoding fit_quartiles(const Embeddings& sample, const Indices& all_rows) {
  const Indices rows = thinned(all_rows, kMaxFitRows);
  const std::size_t dim = sample.dim(), count = rows.size();
  std::vector<float> columns(dim * count), unit(dim);
  for (std::size_t index = 0; index < count; ++index) {
    host::unit_row(sample, rows[index], unit);
    for (std::size_t column = 0; column < dim; ++column) {
      columns[column * count + index] = unit[column];
    }
  }
  std::vector<float> centre(dim), cuts(dim * kQuartiles.size());
  tbb::parallel_for(std::size_t{0}, dim, [&](std::size_t column) {
    const std::span values = std::span(columns).subspan(column * count, count);
    centre[column] = static_cast<float>(std::accumulate(values.begin(), values.end(), 0.0) / count);
    std::ranges::sort(values);
    for (std::size_t cut = 0; cut < kQuartiles.size(); ++cut) {
      const double place = kQuartiles[cut] * (count - 1);
      const auto below = static_cast<std::size_t>(place);
      const double value =
          std::lerp(values[below], values[std::min(below + 1, count - 1)], place - below);
      cuts[column * kQuartiles.size() + cut] = static_cast<float>(value) - centre[column];
    }
  });
  return Encoding::lssc(std::move(centre), std::move(cuts));
}

std::vector<float> mean_row(const Embeddings& sample, const Indices& all_rows) {
  const Indices rows = thinned(all_rows, kMaxFitRows);
  std::vector<double> sum(sample.dim());
  std::vector<float> unit(sample.dim());
  for (const std::size_t row : rows) {
    host::unit_row(sample, row, unit);
    std::ranges::transform(sum, unit, sum.begin(), std::plus());
  }
  std::ranges::transform(sum, unit.begin(),
                         [&](double total) { return static_cast<float>(total / rows.size()); });
  return unit;
}

// Each row's person, numbered from 0 as they first appear.
Indices number_people(const Embeddings& sample, std::span<const std::string> labels) {
  if (!labels.empty() && labels.size() != sample.rows()) {
    throw Error(fmt::format("{} has {} rows, but there are {} labels", sample.source(),
                            sample.rows(), labels.size()));
  }
  Indices people(sample.rows());
  std::iota(people.begin(), people.end(), 0);
  std::unordered_map<std::string_view, std::size_t> numbers;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    people[row] = numbers.try_emplace(labels[row], numbers.size()).first->second;
  }
  return people;
}

struct Distances {
  Histogram strangers, same;
};

// Some of the rows, and the encoding under which they are compared with each other.
struct Trial {
  Encoding encoding;
  Indices rows;
};

// Adds the distance of every two of the rows.
void compare_all(const Trial& trial, std::optional<std::size_t> beta, const Embeddings& sample,
                 const Indices& people, Distances& total) {
  const Indices rows = thinned(trial.rows, kMaxCompareRows);
  const Encoding &enrolled = trial.encoding, asking = enrolled.for_probes(beta);
  const host::Metric metric(enrolled, asking);
  // Row i as a template, and then as a probe.
  std::vector<std::uint8_t> templates(2 * rows.size() * enrolled.bytes());
  const auto template_of = [&, bytes = enrolled.bytes()](std::size_t index, bool probe) {
    return std::span(templates).subspan((probe ? rows.size() + index : index) * bytes, bytes);
  };
  tbb::parallel_for(std::size_t{0}, rows.size(), [&](std::size_t index) {
    host::encode_row(enrolled, sample, rows[index], template_of(index, false));
    host::encode_row(asking, sample, rows[index], template_of(index, true));
  });
  const Histogram empty(total.same.size());
  tbb::enumerable_thread_specific<Distances> parts(Distances{empty, empty});
  tbb::parallel_for(std::size_t{0}, rows.size(), [&](std::size_t a) {
    Distances& part = parts.local();
    for (std::size_t b = 0; b < a; ++b) {
      Histogram& histogram = people[rows[a]] == people[rows[b]] ? part.same : part.strangers;
      ++histogram[metric.distance(template_of(a, true), template_of(b, false))];
    }
  });
  for (const Distances& part : parts) {
    std::ranges::transform(part.strangers, total.strangers, total.strangers.begin(), std::plus());
    std::ranges::transform(part.same, total.same, total.same.begin(), std::plus());
  }
}

// The threshold that lets `errors` pairs in, taking each distance's pairs as spread evenly below
// it.
double threshold_for(const Histogram& at_most, double errors) {
  const auto reached = std::ranges::lower_bound(
      at_most, errors, {}, [](std::uint64_t count) { return static_cast<double>(count); });
  const double before = reached == at_most.begin() ? 0 : reached[-1];
  return (reached - at_most.begin()) - (*reached - errors) / (*reached - before);
}

// Where errors are too few to count, the rate goes on falling as it did over its last factor of
// ten. A normal curve would fall faster, and so promises rates that look-alikes do not keep.
std::optional<FalseMatchCurve> make_curve(Distances distances, const host::Metric& metric) {
  Histogram &at_most = distances.strangers, &same = distances.same;
  std::partial_sum(same.begin(), same.end(), same.begin());
  std::partial_sum(at_most.begin(), at_most.end(), at_most.begin());
  if (at_most.back() < kMinPairs) return std::nullopt;
  const double pairs = at_most.back();
  const double few = std::min(kErrorsToMeasure, pairs / 20), many = std::min(10 * few, pairs / 4);
  const double edge = threshold_for(at_most, few);
  const double slope = std::log(many / few) / (threshold_for(at_most, many) - edge);

  FalseMatchCurve curve{.measured_to = kErrorsToMeasure / pairs, .pairs = at_most.back()};
  for (std::int32_t distance = 0; distance < std::ssize(at_most); ++distance) {
    double errors = at_most[distance];
    if (distance < edge) errors = few * std::exp(slope * (distance - edge));
    if (distance == 0 && metric.starts_beyond_reach()) errors = 0;
    curve.points.push_back({metric.convert(distance), errors / pairs});
    if (same.back() >= kMinPairs) {
      curve.points.back().miss_rate = 1 - static_cast<double>(same[distance]) / same.back();
    }
    if (errors > pairs / 2) break;
  }
  return curve;
}

// Those at which a ternary encoding's curve is measured; between them it is interpolated.
std::set<std::size_t> betas_of(const Encoding& encoding) {
  if (encoding.kind() != EncodingKind::Ternary) return {};
  std::size_t most = encoding.dim();
  while (!host::idface::fits(encoding.alpha(), most)) --most;
  std::set<std::size_t> betas = {encoding.beta(), most};
  for (std::size_t beta = 1; beta < most; beta *= 2) {
    betas.insert({beta, std::min(most, beta + beta / 2)});
  }
  return betas;
}

using Fit = std::function<Encoding(const Indices& rows)>;

Calibration calibrate_with(const Embeddings& sample, std::span<const std::string> labels,
                           const Fit& fit, bool is_given) {
  const Indices people = number_people(sample, labels);
  Indices rows(sample.rows());
  std::iota(rows.begin(), rows.end(), 0);
  if (rows.size() < (is_given ? 1 : kMinRows)) {
    throw Error(fmt::format("{} has {} rows, too few to calibrate on; give a few hundred people",
                            sample.source(), rows.size()));
  }
  Calibration result{fit(rows)};
  result.encoding.encode(sample);  // no bad row may hide among those that are thinned out
  if (result.encoding.kind() != EncodingKind::Bits) {
    result.encoding.set_sample_length(length_if_random(sample));
  }

  std::vector<Trial> trials;
  if (is_given) {
    trials.push_back({result.encoding, rows});
  } else {
    // Fitting pushes apart the very rows that it was done on, which would flatter the rate. So each
    // half of the people is measured under the fit of the other.
    std::array<Indices, 2> halves;
    for (std::size_t row : rows) halves[people[row] % 2].push_back(row);
    for (std::size_t half = 0; half < 2 && !halves[1].empty(); ++half) {
      trials.push_back({fit(halves[1 - half]), halves[half]});
    }
  }
  const auto measure = [&](std::optional<std::size_t> beta) {
    const host::Metric metric(result.encoding, result.encoding.for_probes(beta));
    const Histogram empty(metric.farthest() + 1);
    Distances distances{empty, empty};
    for (const Trial& trial : trials) compare_all(trial, beta, sample, people, distances);
    return make_curve(std::move(distances), metric);
  };
  result.curve = measure(std::nullopt);
  if (!result.curve) return result;
  result.curve->people = std::ranges::max(people) + 1;
  result.curve->labelled = !labels.empty();
  for (const std::size_t beta : betas_of(result.encoding)) {
    result.curve->by_beta[beta] =
        (beta == result.encoding.beta() ? result.curve : measure(beta))->points;
  }
  return result;
}

}  // namespace

Calibration calibrate(const Embeddings& sample, std::span<const std::string> labels,
                      const std::optional<Encoding>& given) {
  const auto fit = [&](const Indices& rows) {
    return given ? *given : fit_quartiles(sample, rows);
  };
  return calibrate_with(sample, labels, fit, given.has_value());
}

Calibration calibrate_ternary(const Embeddings& sample, std::span<const std::string> labels,
                              std::optional<std::size_t> alpha, std::optional<std::size_t> beta) {
  const auto fit = [&](const Indices& rows) {
    return Encoding::ternary(mean_row(sample, rows), alpha, beta);
  };
  return calibrate_with(sample, labels, fit, false);
}

}  // namespace faceveil
