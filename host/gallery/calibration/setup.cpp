#include "faceveil/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "faceveil/calibration.hpp"

namespace faceveil {
namespace {

// Of each value of a random vector of length 1.
std::vector<float> quartiles(std::size_t dim) {
  const auto upper = static_cast<float>(0.6745 / std::sqrt(dim));
  return {-upper, 0, upper};
}

EncodingKind kind_for(const EncodingChoice& choice, GalleryScheme scheme) {
  if (scheme != GalleryScheme::IdFace) {
    if (!choice.ternary()) return choice.kind.value_or(EncodingKind::Lssc);
    throw UsageError(fmt::format(
        "`encoding` ternary, `alpha` and `beta` are for idface, and the key is of the scheme {}",
        name(scheme)));
  }
  if (choice.kind.value_or(EncodingKind::Ternary) != EncodingKind::Ternary ||
      !choice.cuts.empty()) {
    throw UsageError("an idface key takes only `encoding` ternary, which has no `cuts`");
  }
  return EncodingKind::Ternary;
}

Calibration fit(const EncodingChoice& choice, EncodingKind kind,
                const std::optional<Embeddings>& sample, std::span<const std::string> labels,
                std::size_t dim) {
  if (kind == EncodingKind::Ternary) {
    if (sample) return calibrate_ternary(*sample, labels, choice.alpha, choice.beta);
    return {Encoding::ternary(std::vector<float>(dim), choice.alpha, choice.beta)};
  }
  std::optional<Encoding> given;
  if (kind == EncodingKind::Bits) {
    if (!choice.cuts.empty()) throw UsageError("`cuts` does not go with `encoding` bits");
    given = Encoding::ready_bits(dim);
  } else if (!choice.cuts.empty() || !sample) {
    given = Encoding::lssc(dim, choice.cuts.empty() ? quartiles(dim) : choice.cuts);
  }
  return sample ? calibrate(*sample, labels, given) : Calibration{*given};
}

}  // namespace

GallerySettings make_settings(const GalleryPublicKey& key, const EncodingChoice& encoding,
                              const ThresholdChoice& thresholds,
                              const std::optional<Embeddings>& sample,
                              std::span<const std::string> labels) {
  if (!sample && !labels.empty()) throw UsageError("`labels` goes with `calibrate`");
  if (!sample && !encoding.dim) {
    throw UsageError("give `calibrate` with a sample from your model, or else `dim`");
  }
  const std::size_t dim = sample ? sample->dim() : *encoding.dim;
  if (encoding.dim.value_or(dim) != dim) {
    throw Error(
        fmt::format("{}: it has {} values, but `dim` is {}", sample->where(0), dim, *encoding.dim));
  }
  if (dim > kMaxDim)
    throw UsageError(fmt::format("a row may have {} values, not {}", kMaxDim, dim));
  Calibration calibration = fit(encoding, kind_for(encoding, key.scheme()), sample, labels, dim);
  GallerySettings settings{key, calibration.encoding, {.curve = std::move(calibration.curve)}};
  apply_thresholds(thresholds, settings);
  return settings;
}

void check_threshold(std::optional<std::int32_t> threshold, const Encoding& encoding,
                     std::optional<std::size_t> beta) {
  if (!threshold) return;
  const auto refuse = [&](bool everyone, const std::string& cause) {
    throw UsageError(fmt::format("a threshold of {} would accept {}: {}", *threshold,
                                 everyone ? "everyone" : "nobody", cause));
  };
  if (encoding.kind() == EncodingKind::Ternary) {
    const auto most =
        static_cast<int>(std::min(encoding.alpha(), encoding.for_probes(beta).beta()));
    if (*threshold <= -most || *threshold > most) {
      refuse(*threshold < 0,
             fmt::format("scores run from -{0} to {0}, and higher is closer", most));
    }
  } else if (*threshold < 0) {
    refuse(false, "no distance is below 0");
  } else if (std::cmp_greater_equal(*threshold, encoding.bits())) {
    refuse(true, fmt::format("a template has {} bits", encoding.bits()));
  }
}

void apply_thresholds(const ThresholdChoice& choice, GallerySettings& settings) {
  Thresholds& thresholds = settings.thresholds;
  if ((choice.fmr || choice.fpir) && !thresholds.curve) {
    throw UsageError(
        "`fmr` and `fpir` need a calibration on enough people: see `calibrate` and `labels`");
  }
  for (const std::optional<double> rate : {choice.fmr, choice.fpir}) {
    if (!rate || (*rate > 0 && *rate <= 0.5)) continue;
    throw UsageError("`fmr` and `fpir` must be above 0 and at most 0.5");
  }
  if ((choice.fmr && choice.threshold) || (choice.fpir && choice.identify_threshold)) {
    throw UsageError("give a rate or its threshold, but not both");
  }
  check_threshold(choice.threshold, settings.encoding);
  check_threshold(choice.identify_threshold, settings.encoding);
  if (choice.fmr || choice.threshold) thresholds.given_verify = choice.threshold;
  if (choice.fpir || choice.identify_threshold) {
    thresholds.given_identify = choice.identify_threshold;
  }
  thresholds.fmr = choice.fmr.value_or(thresholds.fmr);
  thresholds.fpir = choice.fpir.value_or(thresholds.fpir);
}

}  // namespace faceveil
