#include "apps/match/describe.hpp"

#include <fmt/format.h>

#include <cmath>

#include "apps/common/console.hpp"

namespace faceveil::match {
namespace {

// To two figures, which is more than a calibration knows.
std::string one_in(double rate) {
  if (rate < 1e-12) return "fewer than 1 in 10^12";
  if (rate > 0.1) return fmt::format("{:.0f} in 100", 100 * rate);
  const double unit = std::pow(10, std::floor(std::log10(1 / rate)) - 1);
  return fmt::format("1 in {:.0f}", std::round(1 / rate / unit) * unit);
}

}  // namespace

std::string_view name(Threshold::Origin origin) {
  constexpr std::string_view kNames[] = {"given", "measured", "extrapolated", "borrowed"};
  return kNames[static_cast<int>(origin)];
}

std::string describe(const GallerySize& size) {
  return fmt::format("{} of {}", cli::counted(size.templates, "template"),
                     cli::counted(size.ids, "id"));
}

std::string describe(const Encoding& encoding) {
  if (encoding.kind() == EncodingKind::Bits) return fmt::format("bits, {} a row", encoding.bits());
  if (encoding.kind() == EncodingKind::Ternary) {
    return fmt::format("ternary, {} values, alpha {}, beta {}", encoding.dim(), encoding.alpha(),
                       encoding.beta());
  }
  return fmt::format("{}, {} values to {} bits", name(encoding.kind()), encoding.dim(),
                     encoding.bits());
}

std::string describe(const FalseMatchCurve& curve) {
  return fmt::format("{} {}; {} pairs measure false matches down to {}", curve.people,
                     curve.labelled ? "people" : "unlabelled rows", curve.pairs,
                     one_in(curve.measured_to));
}

std::string describe(const std::optional<Threshold>& threshold, const Encoding& encoding) {
  if (!threshold) return "no threshold";
  const std::string rule = fmt::format(
      "{} {}",
      encoding.kind() == EncodingKind::Ternary ? "score >=" : "distance <=", threshold->value);
  if (threshold->origin == Threshold::Origin::Borrowed) return rule + ", the same as for verify";
  std::string text = fmt::format("{} ({})", rule, name(threshold->origin));
  if (threshold->rate) text += fmt::format(": accepts {} strangers", one_in(*threshold->rate));
  if (threshold->miss_rate) {
    text += fmt::format(", misses {:.1f}% of true pairs", 100 * *threshold->miss_rate);
  }
  return text;
}

}  // namespace faceveil::match
