#include "kernels/newhope/reference_poly.hpp"

#include <utility>

#include "kernels/newhope/roots.hpp"

namespace faceveil::kernels::newhope::reference {
namespace {

// x mod q for x < 2^28. A division's time may depend on its operands, and some optimisation levels
// compile % to one. The estimate of x / q is too large by less than 2^28 / 2^42 < 1 / q.
std::uint16_t reduce(std::uint32_t x) {
  constexpr std::uint64_t kReciprocal = (std::uint64_t{1} << 42) / kQ + 1;
  return x - (x * kReciprocal >> 42) * kQ;
}

std::uint16_t add(std::uint32_t x, std::uint32_t y) { return reduce(x + y); }
std::uint16_t subtract(std::uint32_t x, std::uint32_t y) { return reduce(x + kQ - y); }
std::uint16_t multiply(std::uint32_t x, std::uint32_t y) { return reduce(x * y); }

template <Transform T>
constexpr auto kTwiddles = [] {
  std::array<std::uint16_t, 2048> table{};
  for (int i = 0; i < 2048; ++i) table[i] = twiddle(T, i);
  return table;
}();

// Between bit-reversed order and the stored order, which is the one the fast back ends end in.
void transpose_tiles(Poly& p) {
  for (std::size_t tile = 0; tile < p.size(); tile += kTile) {
    for (int u = 0; u < kColumns; ++u) {
      for (int v = 0; v < u; ++v) std::swap(p[tile + kColumns * u + v], p[tile + kColumns * v + u]);
    }
  }
}

}  // namespace

// Cooley-Tukey.
Poly ntt(Poly p) {
  const int n = static_cast<int>(p.size());
  for (int blocks = 1, half = n / 2; blocks < n; blocks *= 2, half /= 2) {
    for (int block = 0; block < blocks; ++block) {
      const std::uint16_t w = kTwiddles<Transform::Forward>[blocks + block];
      for (int i = 2 * half * block; i < 2 * half * block + half; ++i) {
        const std::uint16_t t = multiply(p[i + half], w);
        p[i + half] = subtract(p[i], t);
        p[i] = add(p[i], t);
      }
    }
  }
  transpose_tiles(p);
  return p;
}

// Gentleman-Sande.
Poly inverse_ntt(Poly p) {
  const int n = static_cast<int>(p.size());
  transpose_tiles(p);
  for (int blocks = n / 2, half = 1; blocks >= 1; blocks /= 2, half *= 2) {
    for (int block = 0; block < blocks; ++block) {
      const std::uint16_t w = kTwiddles<Transform::Inverse>[blocks + block];
      for (int i = 2 * half * block; i < 2 * half * block + half; ++i) {
        const std::uint16_t difference = subtract(p[i], p[i + half]);
        p[i] = add(p[i], p[i + half]);
        p[i + half] = multiply(difference, w);
      }
    }
  }
  return std::move(p) * Poly(n, inverse(n));
}

Poly operator+(Poly x, const Poly& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = add(x[i], y[i]);
  return x;
}

Poly operator-(Poly x, const Poly& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = subtract(x[i], y[i]);
  return x;
}

Poly operator*(Poly x, const Poly& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = multiply(x[i], y[i]);
  return x;
}

}  // namespace faceveil::kernels::newhope::reference
