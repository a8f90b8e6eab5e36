// Which scores count as a match. A Hamming distance matches if it is at most the threshold, and a
// ternary inner product if it is at least the threshold.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace faceveil {

// How often two strangers match at each threshold, as calibration found.
struct FalseMatchCurve {
  struct Point {
    std::int32_t threshold = 0;
    double rate = 0;
    // How often two faces of one person do not, if the sample had enough of those.
    std::optional<double> miss_rate;
    bool operator==(const Point&) const = default;
  };
  std::vector<Point> points;  // strictest first
  double measured_to = 0;     // lower rates are extrapolated
  std::uint64_t people = 0, pairs = 0;
  bool labelled = false;  // if not, every row counted as another person
  // For a ternary encoding, the same points for probes of several betas, from 1 to the most.
  std::map<std::size_t, std::vector<Point>> by_beta;

  bool operator==(const FalseMatchCurve&) const = default;
};

struct Threshold {
  enum class Origin {
    Given,
    Measured,
    Extrapolated,
    Borrowed,  // for 1:N, a 1:1 threshold that allows for no gallery size
  };
  std::int32_t value = 0;
  Origin origin = Origin::Given;
  // The share of strangers that it is expected to accept, if there is a curve.
  std::optional<double> rate;
  // And the share of faces that it turns away from a template of the same person.
  std::optional<double> miss_rate;
};

struct Thresholds {
  // Given by hand, these win over the curve.
  std::optional<std::int32_t> given_verify, given_identify;
  double fmr = 1e-4;   // the share of strangers that may pass as one given template
  double fpir = 0.01;  // the share of strangers that may be identified as anyone in the gallery
  std::optional<FalseMatchCurve> curve;

  // Empty if there is neither a given threshold nor a curve: then nothing may be accepted.
  std::optional<Threshold> verify() const;
  // For a gallery of that size. Unless it was given, it is never looser than verify().
  std::optional<Threshold> identify(std::uint64_t templates) const;
  // For probes of any beta. Empty unless the thresholds come from the curve alone, since one that
  // was given holds for the encoding's own beta, and must not be got round.
  std::optional<Threshold> identify(std::uint64_t templates, std::size_t beta) const;

  bool operator==(const Thresholds&) const = default;
};

}  // namespace faceveil
