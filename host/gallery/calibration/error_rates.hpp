// From the distances of labelled pairs to accuracy and error rates.
#pragma once

#include <optional>
#include <span>

#include "faceveil/evaluation.hpp"

namespace faceveil::host {

// There must be pairs of both kinds.
ErrorRates error_rates(std::span<const double> distances, std::span<const Pair> pairs,
                       std::optional<double> threshold);

}  // namespace faceveil::host
