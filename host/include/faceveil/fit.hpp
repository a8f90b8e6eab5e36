// Whether rows are like those that a gallery was calibrated on. Rows of another face model all lie
// to one side of its cuts, so that any two of them match. Each check throws Error, with the cause.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "faceveil/gallery.hpp"

namespace faceveil {

// What an encoding tells of its sample's rows.
struct SampleProfile {
  std::span<const float> centre;     // their mean at length 1; zeros if it was not fitted
  std::span<const float> quartiles;  // three for each dimension, less the centre; or none
  std::optional<float> length;       // as Encoding::sample_length
};

SampleProfile profile_of(const Encoding& encoding);

// The median length of the rows, if their directions are those of random numbers.
std::optional<float> length_if_random(const Embeddings& sample);

// Judges each row by itself. Rows that cannot be encoded at all are left for the encoding to name.
void require_fit(const SampleProfile& profile, const Embeddings& rows);

// Names the first of those.
void require_encodable(const Encoding& encoding, const Embeddings& rows);

// A score, such that lower is nearer: an inner product counts as its negative.
double distance_of(const Encoding& encoding, std::int32_t score);

// Fewer pairs that look alike may be twins, or someone who was enrolled twice.
inline constexpr std::size_t kFewestAlike = 3;

// How far apart two people's templates should lie.
struct Strangers {
  static Strangers calibrated(double median, double deviation);
  // The same, from the distance within which one pair in a hundred lay in a sample of so many.
  static Strangers from_percentile(double median, double first_percentile, double people);

  double alike = 0;                  // they seldom come as near as this
  double median = 0, deviation = 0;  // both 0 if nothing was measured
};

// Empty if nothing can be expected: there is no threshold, or the user has set one by hand for bits
// or for a fitted encoding.
std::optional<Strangers> strangers_of(const GallerySettings& settings);

// Judges the distances between the faces of different ids. `whose` starts the message.
void require_strangers(const Strangers& expected, std::span<const double> distances,
                       std::string_view whose);
// The same, knowing only how many of them match.
void require_strangers(std::size_t matches, std::size_t comparisons, std::string_view whose);

// Judges each row, and then some of different ids against each other.
void require_enrolment_fit(const Encoding& encoding, const std::optional<Strangers>& expected,
                           const Embeddings& rows, std::span<const std::string> ids);

}  // namespace faceveil
