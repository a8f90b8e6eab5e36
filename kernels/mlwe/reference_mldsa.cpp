#include "kernels/mlwe/reference_mldsa.hpp"

#include <algorithm>

#include "kernels/common/ntt.hpp"
#include "kernels/mlwe/reference_ring.hpp"

namespace faceveil::kernels::mlwe::reference::mldsa {
namespace {

constexpr std::uint32_t kModulus = 8380417;
constexpr int kEta = 2, kDroppedBits = 13;
constexpr int kT1Bits = 23 - kDroppedBits, kEtaBits = 3;

// Coefficients in [0, q).
using WideRing = Wiped<std::array<std::uint32_t, kDegree>>;

// x mod q, for x < 2q.
constexpr std::uint32_t fold(std::uint32_t x) {
  x -= kModulus;
  return x + (kModulus & (0 - (x >> 31)));
}

// x y mod q with no division, whose time may depend on its operands. The product is below 2^46, and
// the quotient's estimate is short by less than 2^16 / q + 2^46 / 2^54 + 1 < 2.
constexpr std::uint32_t multiply(std::uint32_t x, std::uint32_t y) {
  constexpr std::uint64_t kReciprocal = (std::uint64_t{1} << 54) / kModulus;
  const std::uint64_t product = std::uint64_t{x} * y;
  return fold(product - ((product >> 16) * kReciprocal >> 38) * kModulus);
}

// The powers of the 512th root of unity, in bit-reversed order.
constexpr auto kZetas = [] {
  std::array<std::uint32_t, kDegree> zetas{};
  for (std::uint32_t i = 0, power = 1; i < kDegree; ++i, power = multiply(power, 1753)) {
    zetas[bit_reverse(i, 8)] = power;
  }
  return zetas;
}();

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

// Algorithm 31, but it gives eta less each coefficient, as the secret key stores it. One half-byte
// in 16 is rejected, so 481 bytes fall short with a probability below 2^-256.
Ring short_ring(Bytes seed, std::uint16_t counter) {
  SecretVector<std::uint8_t> stream(481);
  shake256({seed, bytes_of(counter)}, stream);
  Ring stored{};
  for (int i = 0, filled = 0; filled < kDegree; ++i) {
    const unsigned half = (stream.at(i / 2) >> (i % 2 * 4)) & 15;
    unsigned rejected = (half + 1) >> 4;
    declassify(&rejected, sizeof rejected);  // independent of the values that are kept
    if (rejected == 0) stored[filled++] = half - 5 * (half * 13 >> 6);  // mod 5
  }
  return stored;
}

WideRing widen(const Ring& stored) {
  WideRing s{};
  for (int i = 0; i < kDegree; ++i) s[i] = fold(kModulus + kEta - stored[i]);
  return s;
}

// Cuts the first `bytes` off `out`.
std::span<std::uint8_t> take(std::span<std::uint8_t>& out, std::size_t bytes) {
  const std::span<std::uint8_t> part = out.first(bytes);
  out = out.subspan(bytes);
  return part;
}

}  // namespace

void generate_key(Bytes xi, std::span<std::uint8_t> pk, std::span<std::uint8_t> sk) {
  require_size(xi, kSeedBytes);
  require_size(pk, kPublicKeyBytes);
  require_size(sk, kSecretKeyBytes);
  SecretBytes<128> seeds{};
  shake256({xi, bytes_of(kRows), bytes_of(kColumns)}, seeds);
  const Bytes rho = Bytes(seeds).first(32), rho_prime = Bytes(seeds).subspan(32, 64);
  declassify(rho.data(), rho.size());  // it starts the public key

  Rings s(kColumns + kRows);  // s1, then s2
  for (std::size_t i = 0; i < s.size(); ++i) s[i] = short_ring(rho_prime, i);
  std::vector<WideRing> s1(kColumns);
  for (int j = 0; j < kColumns; ++j) s1[j] = ntt(widen(s[j]));

  Rings t1(kRows), t0(kRows);  // t0 as it is stored: 2^12 less each coefficient
  for (int row = 0; row < kRows; ++row) {
    WideRing sum{};
    for (int column = 0; column < kColumns; ++column) {
      const WideRing a = matrix_entry(rho, row, column);
      for (int i = 0; i < kDegree; ++i) sum[i] = fold(sum[i] + multiply(a[i], s1[column][i]));
    }
    const WideRing product = inverse_ntt(sum), s2 = widen(s[kColumns + row]);
    for (int i = 0; i < kDegree; ++i) {
      constexpr std::uint32_t kHalf = 1 << (kDroppedBits - 1);
      const std::uint32_t t = fold(product[i] + s2[i]);
      t1[row][i] = (t + kHalf - 1) >> kDroppedBits;  // algorithm 35
      t0[row][i] = kHalf - t + (t1[row][i] << kDroppedBits);
    }
  }

  std::ranges::copy(rho, pk.begin());
  write_rings(t1, kT1Bits, pk.subspan(rho.size()));
  declassify(pk.data(), pk.size());  // the public key
  std::ranges::copy(rho, take(sk, 32).begin());
  std::ranges::copy(Bytes(seeds).last(32), take(sk, 32).begin());
  shake256({pk}, take(sk, 64));
  write_rings(s, kEtaBits, take(sk, s.size() * kBlockBytes * kEtaBits));
  write_rings(t0, kDroppedBits, sk);
}

}  // namespace faceveil::kernels::mlwe::reference::mldsa
