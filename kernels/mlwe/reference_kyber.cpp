#include "kernels/mlwe/reference_kyber.hpp"

#include <algorithm>

#include "kernels/common/ntt.hpp"

namespace faceveil::kernels::mlwe::reference::kyber {
namespace {

// floor(x / q) for x < 2^28, with no division, whose time may depend on its operands. The estimate
// is too large by less than 2^28 / 2^40 < 1 / q.
constexpr std::uint32_t quotient(std::uint32_t x) {
  constexpr std::uint64_t kReciprocal = (std::uint64_t{1} << 40) / kKyberQ + 1;
  return x * kReciprocal >> 40;
}

constexpr std::uint16_t reduce(std::uint32_t x) { return x - quotient(x) * kKyberQ; }

// The powers of the 256th root of unity.
constexpr auto kPowers = [] {
  std::array<std::uint16_t, kDegree> powers{1};
  for (int i = 1; i < kDegree; ++i) powers[i] = reduce(powers[i - 1] * 17);
  return powers;
}();

constexpr auto kZetas = [] {
  std::array<std::uint32_t, kDegree / 2> zetas{};
  for (int i = 0; i < kDegree / 2; ++i) zetas[i] = kPowers[bit_reverse(i, 7)];
  return zetas;
}();

Ring operator+(Ring f, const Ring& g) {
  for (int i = 0; i < kDegree; ++i) f[i] = reduce(f[i] + g[i]);
  return f;
}

Ring operator-(Ring f, const Ring& g) {
  for (int i = 0; i < kDegree; ++i) f[i] = reduce(f[i] + kKyberQ - g[i]);
  return f;
}

// The sum of f[k] times g[k] in the NTT domain: algorithms 11 and 12.
Ring dot(const Ring* f, const Rings& g) {
  Ring h{};
  for (std::size_t k = 0; k < g.size(); ++k) {
    for (int i = 0; i < kDegree; i += 2) {
      const std::uint32_t zeta = kZetas[64 + i / 4];
      const std::uint32_t gamma = i % 4 == 0 ? zeta : kKyberQ - zeta;
      const std::uint32_t a0 = f[k][i], a1 = f[k][i + 1], b0 = g[k][i], b1 = g[k][i + 1];
      h[i] = reduce(h[i] + a0 * b0 + reduce(a1 * b1) * gamma);
      h[i + 1] = reduce(h[i + 1] + a0 * b1 + a1 * b0);
    }
  }
  return h;
}

Ring compress(Ring f, int bits) {
  for (std::uint16_t& x : f) x = quotient((x << bits) + kKyberQ / 2) & ((1 << bits) - 1);
  return f;
}

Ring decompress(Ring f, int bits) {
  for (std::uint16_t& y : f) y = (y * kKyberQ + (1 << (bits - 1))) >> bits;
  return f;
}

// ByteDecode at 12 bits, which reduces.
Rings decode(Bytes bytes) {
  Rings rings = read_rings(bytes, kKyberQBits);
  for (Ring& f : rings) std::ranges::transform(f, f.begin(), reduce);
  return rings;
}

// Algorithm 7. Its 280 rounds fall short with a probability of 2^-261 (appendix B).
Ring matrix_entry(Bytes rho, std::uint8_t row, std::uint8_t column) {
  std::vector<std::uint8_t> stream(3 * 280);
  shake128({rho, bytes_of(column), bytes_of(row)}, stream);
  Ring a{};
  for (int i = 0, filled = 0; filled < kDegree; ++i) {
    const int pair = stream.at(i * 3 / 2) | stream.at(i * 3 / 2 + 1) << 8;
    const int value = (pair >> (i % 2 * 4)) & 0xfff;
    if (value < kKyberQ) a[filled++] = value;
  }
  return a;
}

// Algorithm 8 on the output of PRF.
Ring noise(Bytes seed, std::uint8_t counter, int eta) {
  SecretVector<std::uint8_t> stream(64 * eta);
  shake256({seed, bytes_of(counter)}, stream);
  return centred_binomial(stream, eta, kKyberQ);
}

Rings transformed_secret(const ModuleParams& p, Bytes seed) {
  Rings s(p.rank);
  for (int i = 0; i < p.rank; ++i) s[i] = ntt(noise(seed, i, p.eta));
  return s;
}

}  // namespace

Ring ntt(Ring f) {
  for (int length = 128, i = 1; length >= 2; length /= 2) {
    for (int start = 0; start < kDegree; start += 2 * length, ++i) {
      for (int j = start; j < start + length; ++j) {
        const std::uint16_t t = reduce(kZetas[i] * f[j + length]);
        f[j + length] = reduce(f[j] + kKyberQ - t);
        f[j] = reduce(f[j] + t);
      }
    }
  }
  return f;
}

Ring inverse_ntt(Ring f) {
  for (int length = 2, i = 127; length <= 128; length *= 2) {
    for (int start = 0; start < kDegree; start += 2 * length, --i) {
      for (int j = start; j < start + length; ++j) {
        const std::uint16_t t = f[j];
        f[j] = reduce(t + f[j + length]);
        f[j + length] = reduce(kZetas[i] * (f[j + length] + kKyberQ - t));
      }
    }
  }
  static_assert(3303 * 128 % kKyberQ == 1);
  for (std::uint16_t& x : f) x = reduce(x * 3303);
  return f;
}

void generate_key(ModuleSet set, Bytes d, std::span<std::uint8_t> ek, std::span<std::uint8_t> dk) {
  const ModuleParams p = params(set);
  require_size(d, kModuleSeedBytes);
  require_size(ek, p.public_key_bytes());
  SecretBytes<2 * kModuleSeedBytes> seeds{};
  sha3_512({d, bytes_of(static_cast<std::uint8_t>(p.rank))}, seeds);
  const Bytes rho = Bytes(seeds).first(kModuleSeedBytes), sigma = Bytes(seeds).last(rho.size());
  declassify(rho.data(), rho.size());  // it ends the public key

  const Rings s = transformed_secret(p, sigma);
  Rings t(p.rank), row(p.rank);
  for (int i = 0; i < p.rank; ++i) {
    for (int j = 0; j < p.rank; ++j) row[j] = matrix_entry(rho, i, j);
    t[i] = dot(row.data(), s) + ntt(noise(sigma, p.rank + i, p.eta));
  }
  write_rings(t, kKyberQBits, ek.first(ek.size() - rho.size()));
  std::ranges::copy(rho, ek.last(rho.size()).begin());
  declassify(ek.data(), ek.size());  // the public key
  write_rings(s, kKyberQBits, dk);
}

bool is_valid_public_key(ModuleSet set, Bytes ek) {
  if (ek.size() != params(set).public_key_bytes()) return false;
  return std::ranges::all_of(read_rings(ek.first(ek.size() - kModuleSeedBytes), kKyberQBits),
                             [](const Ring& f) { return std::ranges::max(f) < kKyberQ; });
}

Rings expand_public_key(ModuleSet set, Bytes ek) {
  const ModuleParams p = params(set);
  require_size(ek, p.public_key_bytes());
  Rings key;
  for (int i = 0; i < p.rank; ++i) {
    for (int j = 0; j < p.rank; ++j) key.push_back(matrix_entry(ek.last(kModuleSeedBytes), j, i));
  }
  for (const Ring& t : decode(ek.first(ek.size() - kModuleSeedBytes))) key.push_back(t);
  return key;
}

Rings expand_secret_key(ModuleSet set, Bytes dk) {
  require_size(dk, params(set).secret_key_bytes());
  return decode(dk);
}

void encrypt(ModuleSet set, const Rings& key, Bytes message, Bytes coins,
             std::span<std::uint8_t> c) {
  const ModuleParams p = params(set);
  require_size(message, kBlockBytes);
  require_size(coins, kModuleSeedBytes);
  require_size(c, p.ciphertext_bytes());
  const Rings y = transformed_secret(p, coins);
  const auto row = [&](int i) {
    return inverse_ntt(dot(&key[i * p.rank], y)) + noise(coins, p.rank + i, kKyberEta2);
  };
  Rings u(p.rank);
  for (int i = 0; i < p.rank; ++i) u[i] = compress(row(i), p.u_bits);
  const Ring v = compress(row(p.rank) + decompress(read_rings(message, 1).front(), 1), p.v_bits);
  write_rings(u, p.u_bits, c.first(p.u_bytes()));
  write_rings({&v, 1}, p.v_bits, c.subspan(p.u_bytes()));
}

void decrypt(ModuleSet set, const Rings& s, Bytes c, std::span<std::uint8_t> message) {
  const ModuleParams p = params(set);
  require_size(c, p.ciphertext_bytes());
  Rings u = read_rings(c.first(p.u_bytes()), p.u_bits);
  for (Ring& f : u) f = ntt(decompress(f, p.u_bits));
  const Ring v = decompress(read_rings(c.subspan(p.u_bytes()), p.v_bits).front(), p.v_bits);
  const Ring m = compress(v - inverse_ntt(dot(s.data(), u)), 1);
  write_rings({&m, 1}, 1, message);
}

void encrypt(ModuleSet set, Bytes ek, Bytes message, Bytes coins, std::span<std::uint8_t> c) {
  encrypt(set, expand_public_key(set, ek), message, coins, c);
}

void decrypt(ModuleSet set, Bytes dk, Bytes c, std::span<std::uint8_t> message) {
  decrypt(set, expand_secret_key(set, dk), c, message);
}

}  // namespace faceveil::kernels::mlwe::reference::kyber
