#include "kernels/mlwe/reference_mldsa.hpp"

#include <algorithm>

#include "kernels/mlwe/reference_mldsa_ring.hpp"

namespace faceveil::kernels::mlwe::reference::mldsa {
namespace {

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
  for (int j = 0; j < kColumns; ++j) s1[j] = ntt(widen(s[j], kEta));

  Rings t1(kRows), t0(kRows);  // t0 as it is stored: 2^12 less each coefficient
  for (int row = 0; row < kRows; ++row) {
    WideRing sum{};
    for (int column = 0; column < kColumns; ++column) {
      const WideRing a = matrix_entry(rho, row, column);
      for (int i = 0; i < kDegree; ++i) sum[i] = fold(sum[i] + multiply(a[i], s1[column][i]));
    }
    const WideRing product = inverse_ntt(sum), s2 = widen(s[kColumns + row], kEta);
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
