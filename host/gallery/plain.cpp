#include "host/gallery/plain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "faceveil/error.hpp"
#include "host/gallery/idface/ternary.hpp"

namespace faceveil::host {
namespace {

Error zero_vector(const Embeddings& rows, std::size_t index) {
  return Error(rows.where(index) +
               ": it is a zero vector; leave out the faces on which the model failed");
}

void pack_bits(const Embeddings& rows, std::size_t index, std::span<std::uint8_t> out) {
  const std::span<const float> row = rows.row(index);
  for (std::size_t bit = 0; bit < row.size(); ++bit) {
    const bool one = row[bit] == 1;
    if (one == (row[bit] == 0)) {
      throw Error(fmt::format("{}: value {} is {}, but the encoding 'bits' takes only 0 and 1",
                              rows.where(index), bit, row[bit]));
    }
    out[bit / 8] |= one << bit % 8;
  }
  if (std::ranges::count(out, 0) == std::ssize(out)) throw zero_vector(rows, index);
}

double length_of(const Embeddings& rows, std::size_t index) {
  const std::span<const float> row = rows.row(index);
  double squares = 0;  // of floats, so that they neither overflow nor vanish
  for (double value : row) squares += value * value;
  if (!std::isfinite(squares)) {
    const auto bad = std::ranges::find_if(row, [](float value) { return !std::isfinite(value); });
    throw Error(fmt::format("{}: value {} is {}; leave out the faces on which the model failed",
                            rows.where(index), bad - row.begin(),
                            std::isnan(*bad) ? "NaN" : "infinite"));
  }
  if (squares == 0) throw zero_vector(rows, index);
  return std::sqrt(squares);
}

// In doubles, where scaling makes no new ties.
void pack_ternary(const Encoding& encoding, const Embeddings& rows, std::size_t index,
                  std::span<std::uint8_t> out) {
  const double length = length_of(rows, index);
  kernels::SecretVector<double> values(encoding.dim());
  std::ranges::transform(rows.row(index), encoding.centre(), values.begin(),
                         [&](double value, double centre) { return value / length - centre; });
  idface::to_ternary(values, encoding.alpha(), out);
}

}  // namespace

void unit_row(const Embeddings& rows, std::size_t index, std::span<float> out) {
  const double length = length_of(rows, index);
  std::ranges::transform(rows.row(index), out.begin(),
                         [&](double value) { return static_cast<float>(value / length); });
}

void encode_row(const Encoding& encoding, const Embeddings& rows, std::size_t index,
                std::span<std::uint8_t> out) {
  std::ranges::fill(out, 0);
  if (encoding.kind() == EncodingKind::Bits) return pack_bits(rows, index, out);
  if (encoding.kind() == EncodingKind::Ternary) return pack_ternary(encoding, rows, index, out);
  std::vector<float> unit(encoding.dim());
  unit_row(rows, index, unit);
  const std::span<const float> centre = encoding.centre(), cuts = encoding.cuts();
  const std::size_t cuts_each = cuts.size() / unit.size();
  for (std::size_t column = 0, bit = 0; column < unit.size(); ++column) {
    const float value = unit[column] - centre[column];
    for (std::size_t cut = 0; cut < cuts_each; ++cut, ++bit) {
      out[bit / 8] |= (value >= cuts[bit]) << bit % 8;
    }
  }
}

#ifdef __x86_64__
[[gnu::target_clones("popcnt", "default")]]
#endif
static std::uint32_t differing_bits(std::span<const std::uint8_t> a,
                                    std::span<const std::uint8_t> b) {
  std::uint32_t distance = 0;
  std::size_t at = 0;
  for (std::uint64_t x = 0, y = 0; at + sizeof x <= a.size(); at += sizeof x) {
    std::memcpy(&x, &a[at], sizeof x);
    std::memcpy(&y, &b[at], sizeof y);
    distance += std::popcount(x ^ y);
  }
  for (; at < a.size(); ++at) distance += std::popcount<unsigned>(a[at] ^ b[at]);
  return distance;
}

// Clang allows no clones of a function that has been called before its definition.
std::uint32_t hamming_distance(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b) {
  return differing_bits(a, b);
}

Metric::Metric(const Encoding& enrolled, const Encoding& probes)
    : ternary_(enrolled.kind() == EncodingKind::Ternary),
      beyond_(static_cast<int>(std::min(enrolled.alpha(), probes.alpha())) + 1),
      farthest_(ternary_ ? 2 * beyond_ - 1 : enrolled.bits()) {}

std::uint32_t Metric::distance(std::span<const std::uint8_t> a,
                               std::span<const std::uint8_t> b) const {
  return ternary_ ? beyond_ - idface::inner_product(a, b) : hamming_distance(a, b);
}

}  // namespace faceveil::host
