#include <algorithm>

#include "kernels/idface/reference.hpp"
#include "kernels/idface/tables.hpp"

namespace faceveil::kernels::idface {
namespace {

void set(Factors& factors, int place, std::uint32_t value) {
  factors.scaled[place] = multiply(value, kGap);
  factors.twin[place] = factors.scaled[place] * kQInverse;
}

void set_all(Factors& factors, std::span<const std::uint32_t> values, std::uint32_t scale) {
  for (int i = 0; i < std::ssize(values); ++i) set(factors, i, multiply(values[i], scale));
}

void set_twiddles(Factors& factors, const Poly& twiddles) {
  for (int layer = 0; layer < kLayers; ++layer) {
    for (int i = 0; i < std::max(kWidest, 1 << layer); ++i) {
      set(factors, twiddle_place(layer, i), twiddles[(1 << layer) + i % (1 << layer)]);
    }
  }
}

}  // namespace

#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
std::uint32_t total(const Ciphertext& ciphertext) {
  constexpr int kPage = 1024;
  std::uint64_t sum = 0, weight = 0;
  for (const std::uint32_t* page :
       {ciphertext.c0.data(), &ciphertext.c0[kPage], ciphertext.c1.data(), &ciphertext.c1[kPage]}) {
    // The high halves tell how often the plain sum wrapped, for the low halves sum to under 2^26.
    std::uint32_t wrapped = 0, high = 0;
    for (int i = 0; i < kPage; ++i) {
      wrapped += page[i];
      high += page[i] >> 16;
    }
    sum += ++weight * ((std::uint64_t{high} << 16) + (wrapped - (high << 16)));
  }
  return reduce(sum);
}

std::unique_ptr<const Wiped<Tables>> make_tables(const Key& key) {
  constexpr std::uint32_t kOverN = power(kN, kQ - 2);
  const auto forward = reference::twiddles(kPsi),
             inverse = reference::twiddles(power(kPsi, kQ - 2));
  auto tables = std::make_unique<Wiped<Tables>>();
  set_twiddles(tables->forward, forward);
  set_twiddles(tables->inverse, inverse);
  set_all(tables->a, key.a, 1);
  set_all(tables->b, key.b, kOverN);
  set_all(tables->s, key.s, kOverN);
  return tables;
}

}  // namespace faceveil::kernels::idface
