#include "host/gallery/idface/budget.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/idface/params.hpp"

namespace faceveil::host::idface {
namespace {

using namespace kernels::idface;

// How far a sum of so many columns can lie from its score.
double worst_error(std::size_t columns) {
  // An encryption's noise is e * u + e2 * s + e1, where s and u are ternary. The lengths of e and s
  // differ from key to key, which moves its variance by 2% or so; this allows for 20%.
  constexpr double kFresh = 1.2 * (kNoiseBits / 2.0) * (2 * kN * 2 / 3.0 + 1);
  // A column holds at most kN encryptions: one for each enrolment, or one from its last refresh,
  // which kept someone, and one for each enrolment since. A sum gains one more, of zero, on its way
  // to the key holder. That is counted here for each of its columns.
  constexpr double kEncryptions = kN + 1;
  // One such score in 2^68 strays further.
  constexpr double kDeviations = 9.5;
  const auto terms = static_cast<double>(columns);
  const double rounding = terms + kGap;
  return kDeviations * std::sqrt(terms * kEncryptions * kFresh) + rounding;
}

double scores_of(std::size_t alpha) { return 2 * static_cast<double>(alpha) + 1; }

}  // namespace

double modulus_bits(std::size_t alpha, std::size_t beta) {
  return std::log2(2 * worst_error(beta) * scores_of(alpha));
}

bool fits(std::size_t alpha, std::size_t beta) {
  return modulus_bits(alpha, beta) <= std::log2(kQ);
}

std::uint32_t spare_noise(std::size_t alpha, std::size_t terms) {
  // One term more, for the rounding of a mask and for the fresh zero of an empty sum.
  const double spare = kQ / (2 * scores_of(alpha)) - worst_error(terms + 1);
  return static_cast<std::uint32_t>(std::max(spare, 0.0));
}

}  // namespace faceveil::host::idface
