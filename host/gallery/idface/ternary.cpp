#include "host/gallery/idface/ternary.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace faceveil::host::idface {

namespace {

#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
std::size_t count_from(std::int64_t least, std::span<const std::int64_t> sizes) {
  std::size_t count = 0;
  for (const std::int64_t size : sizes) count += size >= least;
  return count;
}

}  // namespace

// Without its sign a double orders as its bits do, so the edge is found bit by bit. Counting suits
// vectors, and is several times as fast as a selection that branches on each value.
void to_ternary(std::span<const double> values, std::size_t weight, std::span<std::uint8_t> out) {
  kernels::SecretVector<std::int64_t> sizes(values.size());
  std::ranges::transform(values, sizes.begin(),
                         [](double value) { return std::bit_cast<std::int64_t>(std::abs(value)); });
  std::int64_t edge = 0;
  std::size_t reach = values.size();
  for (std::int64_t bit = std::int64_t{1} << 62; bit > 0 && reach > weight; bit /= 2) {
    if (const std::size_t count = count_from(edge | bit, sizes); count >= weight) {
      edge |= bit;
      reach = count;
    }
  }
  for (std::size_t column = values.size(); reach > weight;) {
    if (sizes[--column] != edge) continue;
    sizes[column] = 0;
    --reach;
  }
  edge = std::max<std::int64_t>(edge, 1);
  std::ranges::fill(out, 0);
  for (std::size_t column = 0; column < values.size(); ++column) {
    out[column / 4] |= (sizes[column] >= edge) << (column % 4 * 2 + std::signbit(values[column]));
  }
}

bool is_ternary(Bytes ternary, std::size_t dim, std::size_t weight) {
  if (ternary.size() != template_bytes(dim)) return false;
  std::size_t ones = 0;
  for (const std::uint8_t byte : ternary) {
    if ((byte & byte >> 1 & 0x55) != 0) return false;
    ones += std::popcount(byte);
  }
  return ones <= weight && (dim % 4 == 0 || ternary.back() >> dim % 4 * 2 == 0);
}

#ifdef __x86_64__
[[gnu::target_clones("popcnt", "default")]]
#endif
int inner_product(Bytes a, Bytes b) {
  constexpr std::uint64_t kPlus = 0x5555555555555555;
  int product = 0;
  const auto take = [&](std::uint64_t x, std::uint64_t y) {
    product += std::popcount(x & y) - std::popcount(x & ((y & kPlus) << 1 | (y >> 1 & kPlus)));
  };
  std::size_t at = 0;
  for (std::uint64_t x = 0, y = 0; at + sizeof x <= a.size(); at += sizeof x) {
    std::memcpy(&x, &a[at], sizeof x);
    std::memcpy(&y, &b[at], sizeof y);
    take(x, y);
  }
  for (; at < a.size(); ++at) take(a[at], b[at]);
  return product;
}

Probes::Probes(Bytes templates, std::size_t dim) {
  const std::size_t each = template_bytes(dim);
  columns_.reserve(templates.size() / each * dim);  // so that the spans never move
  for (; !templates.empty(); templates = templates.subspan(each)) {
    const auto columns_at = [&](int value) {
      const std::size_t first = columns_.size();
      for (std::size_t column = 0; column < dim; ++column) {
        if (value_at(templates, column) == value) columns_.push_back(column);
      }
      return std::span(columns_).subspan(first);
    };
    queries_.push_back({columns_at(1), columns_at(-1)});
  }
}

}  // namespace faceveil::host::idface
