#include "kernels/mlwe/cuda_tables.hpp"

#include "kernels/mlwe/reference.hpp"

namespace faceveil::kernels::mlwe::cuda {
namespace {

constexpr int place(int thread, int word) { return (word / 4 * kHalfWarp + thread) * 4 + word % 4; }

void put_twiddles(Transform transform, std::int32_t* table) {
  const auto all = WideField::twiddles(transform);
  for (int thread = 0; thread < kHalfWarp; ++thread) {
    for (int local = 1; local < kHalfWarp; ++local) {
      const WideFactor factor = wide_factor(all[index_within_row(kHalfWarp, thread, local)]);
      table[place(thread, 2 * local)] = factor.w;
      table[place(thread, 2 * local + 1)] = factor.fraction;
    }
  }
}

// In Montgomery form.
void put_key(std::span<const std::int16_t> polys, std::int32_t* table) {
  for (std::size_t start = 0; start < polys.size(); start += kDegree) {
    const auto p = WideField::transform_key(polys.subspan(start, kDegree), std::int64_t{1} << 32);
    for (int i = 0; i < kDegree; ++i) table[start + place(i / kHalfWarp, i % kHalfWarp)] = p[i];
  }
}

}  // namespace

SecretVector<std::int32_t> module_tables(const ModuleKey& key) {
  const auto rows = reference::public_coefficients(key);
  const int rows_at = public_at(params(key.set).rank);
  SecretVector<std::int32_t> table(rows_at + rows.size());
  put_twiddles(Transform::Forward, table.data() + kForwardAt);
  put_twiddles(Transform::Inverse, table.data() + kInverseAt);
  put_key(reference::secret_coefficients(key), table.data() + kSecretAt);
  put_key(rows, table.data() + rows_at);
  return table;
}

}  // namespace faceveil::kernels::mlwe::cuda
