#include "faceveil/encoding.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/templates.hpp"
#include "host/gallery/idface/budget.hpp"
#include "host/gallery/plain.hpp"

namespace faceveil {
namespace {

// The most from `wanted` down for which `fits` holds, or 1.
std::size_t largest(std::size_t wanted, const std::function<bool(std::size_t)>& fits) {
  while (wanted > 1 && !fits(wanted)) --wanted;
  return wanted;
}

void check_weights(std::size_t dim, std::size_t alpha, std::size_t beta) {
  for (const auto& [flag, weight] : {std::pair("`alpha`", alpha), std::pair("`beta`", beta)}) {
    if (weight >= 1 && weight <= dim) continue;
    throw UsageError(fmt::format("{} must be from 1 to {}, the number of values", flag, dim));
  }
  if (host::idface::fits(alpha, beta)) return;
  throw UsageError(fmt::format(
      "alpha {} and beta {} need a modulus of {:.2f} bits, and idface has 32; with that alpha, "
      "beta may be {} at most",
      alpha, beta, host::idface::modulus_bits(alpha, beta),
      largest(beta, [&](std::size_t less) { return host::idface::fits(alpha, less); })));
}

}  // namespace

std::string_view name(EncodingKind kind) {
  constexpr std::string_view kNames[] = {"lssc", "bits", "ternary"};
  return kNames[static_cast<int>(kind)];
}

Encoding::Encoding(EncodingKind kind, std::size_t dim) : kind_(kind), dim_(dim) {
  if (dim < 2 || dim > kMaxDim) {
    throw UsageError(fmt::format("a row must have 2 to {} values, not {}", kMaxDim, dim));
  }
}

Encoding Encoding::ready_bits(std::size_t dim) { return {EncodingKind::Bits, dim}; }

Encoding Encoding::lssc(std::size_t dim, std::span<const float> cuts) {
  const Encoding checked(EncodingKind::Lssc, dim);
  if (std::ranges::adjacent_find(cuts, std::greater_equal()) != cuts.end() ||
      !std::ranges::all_of(cuts, [](float cut) { return std::abs(cut) < 1; })) {
    throw UsageError("the cuts must rise, and lie between -1 and 1: rows are scaled to length 1");
  }
  std::vector<float> all;
  for (std::size_t column = 0; column < checked.dim(); ++column) {
    all.insert(all.end(), cuts.begin(), cuts.end());
  }
  return lssc(std::vector<float>(dim), std::move(all));
}

Encoding Encoding::lssc(std::vector<float> centre, std::vector<float> cuts) {
  Encoding encoding(EncodingKind::Lssc, centre.size());
  const std::size_t each = cuts.size() / centre.size();
  if (each == 0 || each > kMaxCuts || cuts.size() % centre.size() != 0) {
    throw UsageError(fmt::format("each dimension must have 1 to {} cuts", kMaxCuts));
  }
  if (cuts.size() > kMaxTemplateBits) {
    throw UsageError(fmt::format("{} values with {} cuts make {} bits, and the limit is {}",
                                 centre.size(), each, cuts.size(), kMaxTemplateBits));
  }
  const auto finite = [](float value) { return std::isfinite(value); };
  bool valid = std::ranges::all_of(centre, finite) && std::ranges::all_of(cuts, finite);
  for (std::size_t first = 0; valid && first < cuts.size(); first += each) {
    valid = std::ranges::is_sorted(std::span(cuts).subspan(first, each));
  }
  if (!valid) throw UsageError("the centre and the cuts must be finite, and the cuts in order");
  encoding.centre_ = std::move(centre);
  encoding.cuts_ = std::move(cuts);
  return encoding;
}

Encoding Encoding::ternary(std::vector<float> centre, std::optional<std::size_t> alpha,
                           std::optional<std::size_t> beta) {
  using host::idface::fits;
  const std::size_t dim = centre.size(), usual = 2 * dim / 3;
  if (dim > kMaxTernaryDim) {
    throw UsageError(fmt::format("idface takes at most {} values, not {}", kMaxTernaryDim, dim));
  }
  Encoding encoding(EncodingKind::Ternary, dim);
  if (!std::ranges::all_of(centre, [](float value) { return std::isfinite(value); })) {
    throw UsageError("the centre must be finite");
  }
  encoding.alpha_ =
      alpha.value_or(largest(usual, [&](std::size_t n) { return fits(n, beta.value_or(n)); }));
  // A search's time goes with beta. On LFW, a narrow model loses by a smaller share of its values,
  // and one of 512 gains little from more than these.
  constexpr std::size_t kAmpleBeta = 170;
  encoding.beta_ = beta.value_or(largest(std::min(usual, kAmpleBeta),
                                         [&](std::size_t n) { return fits(encoding.alpha_, n); }));
  check_weights(dim, encoding.alpha_, encoding.beta_);
  encoding.centre_ = std::move(centre);
  return encoding;
}

Encoding Encoding::for_probes(std::optional<std::size_t> beta) const {
  if (kind_ != EncodingKind::Ternary) {
    if (beta) throw UsageError("`beta` is for idface galleries");
    return *this;
  }
  Encoding probes = *this;
  probes.alpha_ = probes.beta_ = beta.value_or(beta_);
  check_weights(dim_, alpha_, probes.beta_);
  return probes;
}

std::size_t Encoding::bits() const {
  if (kind_ == EncodingKind::Lssc) return cuts_.size();
  return kind_ == EncodingKind::Bits ? dim_ : 2 * dim_;
}

std::vector<std::uint8_t> Encoding::encode(const Embeddings& rows) const {
  if (rows.dim() != dim_) {
    const char* hint = "use the model that the gallery was made for";
    if (rows.rows() == dim_) hint = "rows and columns seem to be swapped";
    if (kind_ == EncodingKind::Bits && rows.dim() == bytes()) hint = "give the bits unpacked";
    throw Error(fmt::format("{}: it has {} values, but the gallery takes {}; {}", rows.where(0),
                            rows.dim(), dim_, hint));
  }
  std::vector<std::uint8_t> templates(rows.rows() * bytes());
  const auto encode_row = [&](std::size_t row) {
    host::encode_row(*this, rows, row, std::span(templates).subspan(row * bytes(), bytes()));
  };
  try {
    tbb::parallel_for(std::size_t{0}, rows.rows(), encode_row);
  } catch (const Error&) {
    for (std::size_t row = 0; row < rows.rows(); ++row) encode_row(row);  // for the first bad one
    throw;
  }
  return templates;
}

}  // namespace faceveil
