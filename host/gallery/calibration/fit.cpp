#include "faceveil/fit.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>
#include <vector>

#include "host/gallery/calibration/thinned.hpp"
#include "host/gallery/idface/ternary.hpp"
#include "host/gallery/plain.hpp"

namespace faceveil {
namespace {

// With fewer values, a row says too little about where it comes from.
constexpr std::size_t kFewestValues = 32;
// The rows that are compared with each other; more are host::thinned evenly.
constexpr std::size_t kRowsCompared = 128;
// The deviations that a normal variable passes once in 10, in 100 and in 1,000 times.
constexpr double kOneIn10 = 1.28, kOneIn100 = 2.33, kOneIn1000 = 3.09;

std::vector<std::size_t> spread_over(std::size_t rows) {
  std::vector<std::size_t> all(rows);
  std::iota(all.begin(), all.end(), 0);
  return host::thinned(all, kRowsCompared);
}

double dot(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return x * y; });
}

double median_of(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + values.size() / 2);
  return values[values.size() / 2];
}

bool is_fitted(std::span<const float> centre) {
  return std::ranges::any_of(centre, [](float value) { return value != 0; });
}

std::size_t outside_quartiles(const SampleProfile& profile, std::span<const float> row,
                              double length) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const float value = static_cast<float>(row[i] / length) - profile.centre[i];
    count += static_cast<int>(value <= profile.quartiles[3 * i]) |
             static_cast<int>(value >= profile.quartiles[3 * i + 2]);
  }
  return count;
}

// Why the row cannot come from the sample's model, or nothing. `variance` is the mean square of the
// sample's distances from the centre, and 0 if that is not known.
std::string misfit(const SampleProfile& profile, double variance, std::span<const float> row) {
  // Real faces have 0.5 to 2.5 times the sample's variance, and up to 4.3 times that of a sample of
  // four people. Half of a face's values lie outside the quartiles, and never under three tenths.
  constexpr double kLeastVariance = 0.15, kMostVariance = 5, kFewestOutside = 1.0 / 8;
  constexpr double kLengthFactor = 3;
  const double length = std::sqrt(dot(row, row));
  if (!std::isnormal(length)) return {};
  if (profile.length &&
      std::max(length / *profile.length, *profile.length / length) > kLengthFactor) {
    return fmt::format(
        "the sample looks like random numbers, in rows of length {:.3g}, and this row has length "
        "{:.3g}; calibrate on faces from the model that made it",
        *profile.length, length);
  }
  if (variance <= 0) return {};
  const double ratio = (2 - variance - 2 * dot(row, profile.centre) / length) / variance;
  if (ratio > kMostVariance) {
    return fmt::format(
        "it lies {:.1f} times as far from the sample's centre as the sample's own rows; use the "
        "model that the gallery was calibrated on, or calibrate a new gallery on this one",
        std::sqrt(ratio));
  }
  if (ratio < kLeastVariance || std::ranges::count(row, row[0]) == std::ssize(row) ||
      (!profile.quartiles.empty() &&
       outside_quartiles(profile, row, length) < kFewestOutside * row.size())) {
    return "it is too featureless to be one person's face, and would match many; leave out the "
           "faces on which the model failed";
  }
  return {};
}

[[noreturn]] void refuse_strangers(std::string_view whose, const std::string& finding) {
  throw Error(fmt::format(
      "{} do not fit the gallery's calibration, so strangers would be accepted: {}. Make a new "
      "gallery, calibrated on faces like these from the same model. If one person has several "
      "photos, give them one id",
      whose, finding));
}

}  // namespace

SampleProfile profile_of(const Encoding& encoding) {
  const bool quartiles = encoding.cuts().size() == 3 * encoding.dim();
  return {encoding.centre(), quartiles ? encoding.cuts() : std::span<const float>(),
          encoding.sample_length()};
}

std::optional<float> length_if_random(const Embeddings& sample) {
  // The median size of a cosine between random rows, times the root of their width. Faces use
  // fewer directions than they have values, and so have larger cosines.
  constexpr double kRandomCosine = 0.6745, kTolerance = 1.1;
  if (sample.dim() < kFewestValues || sample.rows() < 2) return std::nullopt;
  const std::vector<std::size_t> rows = spread_over(sample.rows());
  std::vector<double> lengths, cosines;
  for (const std::size_t row : rows) {
    const double length = std::sqrt(dot(sample.row(row), sample.row(row)));
    if (!std::isnormal(static_cast<float>(length))) return std::nullopt;
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      cosines.push_back(std::abs(dot(sample.row(row), sample.row(rows[i]))) / length / lengths[i]);
    }
    lengths.push_back(length);
  }
  const double cosine = median_of(cosines) * std::sqrt(sample.dim());
  if (cosine > kTolerance * kRandomCosine) return std::nullopt;
  return static_cast<float>(median_of(lengths));
}

void require_fit(const SampleProfile& profile, const Embeddings& rows) {
  if (rows.dim() != profile.centre.size() || rows.dim() < kFewestValues) return;
  // Rows of length 1 lie at a mean square of 1 - |mean|^2 from their mean.
  const double variance = is_fitted(profile.centre) ? 1 - dot(profile.centre, profile.centre) : 0;
  if (variance <= 0 && !profile.length) return;
  std::vector<std::uint8_t> fits(rows.rows());
  tbb::parallel_for(std::size_t{0}, rows.rows(), [&](std::size_t row) {
    fits[row] = misfit(profile, variance, rows.row(row)).empty();
  });
  const std::size_t first = std::ranges::find(fits, 0) - fits.begin();
  if (first == fits.size()) return;
  throw Error(fmt::format("{}: it does not fit the gallery's calibration: {}", rows.where(first),
                          misfit(profile, variance, rows.row(first))));
}

void require_encodable(const Encoding& encoding, const Embeddings& rows) {
  const host::PlainRows wiped(encoding, rows);
}

double distance_of(const Encoding& encoding, std::int32_t score) {
  return encoding.kind() == EncodingKind::Ternary ? -score : score;
}

Strangers Strangers::calibrated(double median, double deviation) {
  return {median - kOneIn1000 * deviation, median, deviation};
}

Strangers Strangers::from_percentile(double median, double first_percentile, double people) {
  const double allowance = 1 + 8 / people;  // few people may happen to be very like each other
  return calibrated(median, allowance * (median - first_percentile) / kOneIn100);
}

std::optional<Strangers> strangers_of(const GallerySettings& settings) {
  const Encoding& encoding = settings.encoding;
  const Thresholds& thresholds = settings.thresholds;
  if (thresholds.given_verify) {
    if (encoding.kind() == EncodingKind::Bits || is_fitted(encoding.centre())) return std::nullopt;
    return Strangers{distance_of(encoding, *thresholds.given_verify)};
  }
  if (!thresholds.curve || thresholds.curve->points.empty() || thresholds.curve->people == 0)
    return std::nullopt;
  const auto& points = thresholds.curve->points;
  const auto rare = std::ranges::lower_bound(points.begin(), points.end() - 1, 0.01, {},
                                             &FalseMatchCurve::Point::rate);
  // The curve ends at the median. A whole step less errs towards passing.
  return Strangers::from_percentile(distance_of(encoding, points.back().threshold),
                                    distance_of(encoding, rare->threshold) - 1,
                                    static_cast<double>(thresholds.curve->people));
}

void require_strangers(std::size_t matches, std::size_t comparisons, std::string_view whose) {
  if (matches < kFewestAlike || 4 * matches <= 3 * comparisons) return;
  refuse_strangers(whose, fmt::format("different ids look like one person in {} of {} comparisons",
                                      matches, comparisons));
}

// Relatives, and people who were enrolled twice, bring some pairs near but neither most of them nor
// any far. Of the tenth of real people who are most like each other, a fifth of the pairs is near.
void require_strangers(const Strangers& expected, std::span<const double> distances,
                       std::string_view whose) {
  constexpr std::size_t kFewestForShares = 60;
  std::multiset<double> alike;
  std::size_t near = 0, far = 0, unusual = 0;
  for (const double distance : distances) {
    if (distance <= expected.alike) alike.insert(distance);
    near += distance < expected.median - kOneIn100 * expected.deviation;
    far += distance > expected.median + kOneIn100 * expected.deviation;
    unusual += std::abs(distance - expected.median) > kOneIn10 * expected.deviation;
  }
  if (alike.size() > 1 && *alike.begin() == *alike.rbegin()) return;  // copies of one row
  const std::size_t all = distances.size();
  require_strangers(alike.size(), all, whose);
  if (expected.deviation == 0 || all < kFewestForShares) return;
  if (2 * near > all) {
    refuse_strangers(whose, fmt::format("in {} of {} comparisons, different ids are nearer than "
                                        "99 in 100 of the sample's strangers",
                                        near, all));
  }
  if (far >= std::max<std::size_t>(6, all / 20) && 5 * unusual > 2 * all) {
    refuse_strangers(whose, "the scores between different ids vary far more than in the sample");
  }
}

void require_enrolment_fit(const Encoding& encoding, const std::optional<Strangers>& expected,
                           const Embeddings& rows, std::span<const std::string> ids) {
  require_fit(profile_of(encoding), rows);
  if (!expected || rows.dim() != encoding.dim() || ids.size() != rows.rows()) return;
  std::set<std::string> seen;
  kernels::SecretVector<float> values;
  std::optional<host::PlainRows> templates, probes;
  try {
    for (const std::size_t row : spread_over(rows.rows())) {
      if (!seen.insert(canonical_id(ids[row])).second) continue;
      values.resize(values.size() + rows.dim());
      std::ranges::copy_backward(rows.row(row), values.end());
    }
    templates.emplace(encoding, Embeddings(values, rows.dim()));
    probes.emplace(encoding.for_probes(), Embeddings(values, rows.dim()));
  } catch (const Error&) {
    return;  // the enrolment itself names the first bad row
  }
  std::vector<double> distances;
  for (std::size_t a = 0, each = encoding.bytes(); a < seen.size(); ++a) {
    const auto probe = probes->bytes().subspan(a * each, each);
    for (std::size_t b = 0; b < a; ++b) {
      const auto other = templates->bytes().subspan(b * each, each);
      distances.push_back(distance_of(
          encoding, encoding.kind() == EncodingKind::Ternary
                        ? host::idface::inner_product(probe, other)
                        : static_cast<std::int32_t>(host::hamming_distance(probe, other))));
    }
  }
  require_strangers(*expected, distances, rows.source() + ": these faces");
}

}  // namespace faceveil
