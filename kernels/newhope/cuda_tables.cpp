#include "kernels/newhope/cuda_tables.hpp"

#include "kernels/newhope/cuda.hpp"
#include "kernels/newhope/reference_poly.hpp"
#include "kernels/newhope/roots.hpp"

namespace faceveil::kernels::newhope::cuda {

SecretVector<std::uint32_t> key_tables(const Key& key) {
  const int n = params(key.set).n;
  const auto twiddles = [n](Transform transform) {
    Poly table(n);
    for (int i = 0; i < n; ++i) {
      const int local = i % kTile / kColumns, row = i / kTile * kColumns + i % kColumns;
      if (local > 0) table[i] = twiddle(transform, index_within_row(n / kColumns, row, local));
    }
    return table;
  };

  SecretVector<std::uint32_t> words(kTableCount * n);
  const auto put = [&](Table table, const Poly& p) {
    for (int i = 0; i < std::ssize(p); ++i) {
      words[table_word(n, table, i / kColumns, i % kColumns)] = fraction(p[i]);
    }
  };
  using reference::operator*;
  const Poly one_nth(n, inverse(n));
  put(kForwardTwiddles, twiddles(Transform::Forward));
  put(kInverseTwiddles, twiddles(Transform::Inverse));
  put(kKeyA, key.a);
  put(kKeyB, key.b * one_nth);
  put(kKeyS, key.s * one_nth);
  return words;
}

}  // namespace faceveil::kernels::newhope::cuda
