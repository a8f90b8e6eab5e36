#include "kernels/mlwe/reference_mldsa_ring.hpp"

#include "kernels/common/ntt.hpp"

namespace faceveil::kernels::mlwe::reference::mldsa {
namespace {

// The powers of the 512th root of unity, in bit-reversed order.
constexpr auto kZetas = [] {
  std::array<std::uint32_t, kDegree> zetas{};
  for (std::uint32_t i = 0, power = 1; i < kDegree; ++i, power = multiply(power, 1753)) {
    zetas[bit_reverse(i, 8)] = power;
  }
  return zetas;
}();

}  // namespace

// Algorithm 41.
WideRing ntt(WideRing w) {
  for (int length = 128, m = 1; length >= 1; length /= 2) {
    for (int start = 0; start < kDegree; start += 2 * length, ++m) {
      for (int j = start; j < start + length; ++j) {
        const std::uint32_t t = multiply(kZetas[m], w[j + length]);
        w[j + length] = fold(w[j] + kModulus - t);
        w[j] = fold(w[j] + t);
      }
    }
  }
  return w;
}

// Algorithm 42.
WideRing inverse_ntt(WideRing w) {
  for (int length = 1, m = kDegree - 1; length < kDegree; length *= 2) {
    for (int start = 0; start < kDegree; start += 2 * length, --m) {
      for (int j = start; j < start + length; ++j) {
        const std::uint32_t t = w[j];
        w[j] = fold(t + w[j + length]);
        w[j + length] = multiply(kZetas[m], fold(w[j + length] + kModulus - t));
      }
    }
  }
  constexpr std::uint32_t kInverseOfDegree = 8347681;
  static_assert(multiply(kInverseOfDegree, kDegree) == 1);
  for (std::uint32_t& x : w) x = multiply(x, kInverseOfDegree);
  return w;
}

// Algorithm 30. One value in 1,024 is rejected, so 298 fall short with a probability below 2^-256.
WideRing matrix_entry(Bytes rho, std::uint8_t row, std::uint8_t column) {
  std::vector<std::uint8_t> stream(3 * 298);
  shake128({rho, bytes_of(column), bytes_of(row)}, stream);
  WideRing a{};
  for (int i = 0, filled = 0; filled < kDegree; i += 3) {
    const std::uint32_t value =
        stream.at(i) | stream.at(i + 1) << 8 | (stream.at(i + 2) & 0x7f) << 16;
    if (value < kModulus) a[filled++] = value;
  }
  return a;
}

WideRing widen(const Ring& stored, std::uint32_t centre) {
  WideRing s{};
  for (int i = 0; i < kDegree; ++i) s[i] = fold(kModulus + centre - stored[i]);
  return s;
}

}  // namespace faceveil::kernels::mlwe::reference::mldsa
