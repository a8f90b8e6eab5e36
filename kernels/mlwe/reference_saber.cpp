#include "kernels/mlwe/reference_saber.hpp"

#include <algorithm>

namespace faceveil::kernels::mlwe::reference::saber {
namespace {

// Adds f times g. Every modulus divides 2^16, so coefficients may wrap.
void add_product(const Ring& f, const Ring& g, Ring& sum) {
  // x^i g is a window on this.
  Wiped<std::array<std::uint16_t, 2 * kDegree>> turned{};
  for (int j = 0; j < kDegree; ++j) {
    turned[j] = -g[j];
    turned[kDegree + j] = g[j];
  }
  for (int i = 0; i < kDegree; ++i) {
    const std::uint32_t factor = f[i];
    for (int j = 0; j < kDegree; ++j) sum[j] += factor * turned[kDegree - i + j];
  }
}

// The sum of f[k * stride] times g[k].
Ring dot(const Ring* f, int stride, const Rings& g) {
  Ring sum{};
  for (std::size_t k = 0; k < g.size(); ++k) add_product(f[k * stride], g[k], sum);
  return sum;
}

Ring round_to_p(Ring f) {
  for (std::uint16_t& x : f) x = (x + kSaberH1) >> (kSaberQBits - kSaberPBits);
  return f;
}

Rings matrix(const ModuleParams& p, Bytes seed) {
  std::vector<std::uint8_t> stream(kBlockBytes * kSaberQBits * p.rank * p.rank);
  shake128({seed}, stream);
  return read_rings(stream, kSaberQBits);
}

Rings secret(const ModuleParams& p, Bytes seed) {
  require_size(seed, kModuleSeedBytes);
  const std::size_t each = kBlockBytes * 2 * p.eta;
  SecretVector<std::uint8_t> stream(each * p.rank);
  shake128({seed}, stream);
  Rings s(p.rank);
  for (int i = 0; i < p.rank; ++i) {
    s[i] = centred_binomial(Bytes(stream).subspan(i * each, each), p.eta, 1 << kSaberQBits);
  }
  return s;
}

}  // namespace

void generate_key(ModuleSet set, Bytes seed_a, Bytes seed_s, std::span<std::uint8_t> pk,
                  std::span<std::uint8_t> sk) {
  const ModuleParams p = params(set);
  require_size(seed_a, kModuleSeedBytes);
  require_size(pk, p.public_key_bytes());
  shake128({seed_a}, pk.last(kModuleSeedBytes));
  declassify(pk.last(kModuleSeedBytes).data(), kModuleSeedBytes);  // part of the public key
  const Rings a = matrix(p, pk.last(kModuleSeedBytes)), s = secret(p, seed_s);
  Rings b(p.rank);
  for (int i = 0; i < p.rank; ++i) b[i] = round_to_p(dot(&a[i], p.rank, s));
  write_rings(b, kSaberPBits, pk.first(p.u_bytes()));
  declassify(pk.data(), pk.size());  // the public key
  write_rings(s, kSaberQBits, sk);
}

Rings expand_public_key(ModuleSet set, Bytes pk) {
  const ModuleParams p = params(set);
  require_size(pk, p.public_key_bytes());
  Rings key = matrix(p, pk.last(kModuleSeedBytes));
  for (const Ring& b : read_rings(pk.first(p.u_bytes()), kSaberPBits)) key.push_back(b);
  return key;
}

Rings expand_secret_key(ModuleSet set, Bytes sk) {
  require_size(sk, params(set).secret_key_bytes());
  return read_rings(sk, kSaberQBits);
}

void encrypt(ModuleSet set, const Rings& key, Bytes message, Bytes coins,
             std::span<std::uint8_t> c) {
  const ModuleParams p = params(set);
  require_size(message, kBlockBytes);
  require_size(c, p.ciphertext_bytes());
  const Rings s = secret(p, coins);
  Rings u(p.rank);
  for (int i = 0; i < p.rank; ++i) u[i] = round_to_p(dot(&key[i * p.rank], 1, s));
  Ring v = dot(&key[p.rank * p.rank], 1, s);
  const Ring m = read_rings(message, 1).front();
  for (int i = 0; i < kDegree; ++i) {
    v[i] = (v[i] + kSaberH1 - (m[i] << (kSaberPBits - 1))) >> (kSaberPBits - p.v_bits);
  }
  write_rings(u, p.u_bits, c.first(p.u_bytes()));
  write_rings({&v, 1}, p.v_bits, c.subspan(p.u_bytes()));
}

void decrypt(ModuleSet set, const Rings& s, int h2, Bytes c, std::span<std::uint8_t> message) {
  const ModuleParams p = params(set);
  require_size(c, p.ciphertext_bytes());
  Ring m = dot(read_rings(c.first(p.u_bytes()), p.u_bits).data(), 1, s);
  const Ring v = read_rings(c.subspan(p.u_bytes()), p.v_bits).front();
  for (int i = 0; i < kDegree; ++i) {
    m[i] = (m[i] + h2 - (v[i] << (kSaberPBits - p.v_bits))) >> (kSaberPBits - 1);
  }
  write_rings({&m, 1}, 1, message);
}

}  // namespace faceveil::kernels::mlwe::reference::saber
