// Ternary templates in the clear. Value j is bit 2j less bit 2j + 1, and the two are never both
// set.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/common/openssl.hpp"
#include "kernels/idface/params.hpp"

namespace faceveil::host::idface {

using kernels::Bytes;
using kernels::idface::Query;

constexpr std::size_t template_bytes(std::size_t dim) { return (dim + 3) / 4; }

inline int value_at(Bytes ternary, std::size_t column) {
  const int bits = ternary[column / 4] >> column % 4 * 2;
  return (bits & 1) - (bits >> 1 & 1);
}

// Keeps the signs of the `weight` values that are largest in size. Ties go to the lower index.
void to_ternary(std::span<const double> values, std::size_t weight, std::span<std::uint8_t> out);

// Whether it is a template of `dim` values, at most `weight` of them other than 0.
bool is_ternary(Bytes ternary, std::size_t dim, std::size_t weight);

int inner_product(Bytes a, Bytes b);

// Templates as the columns that each adds and subtracts.
class Probes {
 public:
  Probes(Bytes templates, std::size_t dim);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;

  std::span<const Query> queries() const { return queries_; }

 private:
  kernels::SecretVector<std::uint16_t> columns_;
  std::vector<Query> queries_;
};

}  // namespace faceveil::host::idface
