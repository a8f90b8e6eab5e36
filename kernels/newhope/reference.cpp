#include "kernels/newhope/reference.hpp"

#include <openssl/crypto.h>

#include "kernels/newhope/reference_coding.hpp"
#include "kernels/newhope/reference_poly.hpp"

namespace faceveil::kernels::newhope::reference {

Key make_key(Set set, const Poly& a, const Poly& s, const Poly& e) {
  const Poly s_hat = ntt(s);
  return {.set = set, .a = a, .b = a * s_hat + ntt(e), .s = s_hat};
}

Ciphertext encrypt(const Key& key, const Poly& m, const Poly& e1, const Poly& e2, const Poly& e3) {
  const Poly e1_hat = ntt(e1);
  return {.c1 = key.a * e1_hat + ntt(e2), .c2 = inverse_ntt(key.b * e1_hat) + e3 + m};
}

Poly decrypt(const Key& key, const Ciphertext& ciphertext) {
  return ciphertext.c2 - inverse_ntt(ciphertext.c1 * key.s);
}

Poly expand(const Params& set, std::initializer_list<Bytes> input) {
  // One value in 16 is rejected, so 2n values fall short with a probability below 2^-2000.
  std::vector<std::uint8_t> stream(4 * set.n);
  shake256(input, stream);
  Poly a;
  for (std::size_t i = 0; std::ssize(a) < set.n; i += 2) {
    const int value = stream.at(i) | stream.at(i + 1) << 8;
    if (value < 5 * kQ) a.push_back(value % kQ);
  }
  return a;
}

Key generate_key(Set set, const Poly& a, Bytes coin) {
  const std::vector<Poly> s_and_e = noise(params(set), coin, 2);
  return make_key(set, a, s_and_e[0], s_and_e[1]);
}

void encrypt_group(const Key& key, Bytes message, Bytes coin, std::span<std::uint8_t> sealed) {
  const Params set = params(key.set);
  const std::vector<Poly> e = noise(set, coin, 3);
  const auto [c1, c2] = encrypt(key, encode(message), e[0], e[1], e[2]);
  pack(c1, kQBits, sealed.first(set.c1_bytes()));
  pack(compress(c2, set.c2_bits), set.c2_bits, sealed.subspan(set.c1_bytes()));
}

void decrypt_group(const Key& key, Bytes sealed, std::span<std::uint8_t> message) {
  const Params set = params(key.set);
  const Ciphertext ciphertext = {
      .c1 = unpack(sealed.first(set.c1_bytes()), kQBits),
      .c2 = decompress(unpack(sealed.subspan(set.c1_bytes()), set.c2_bits), set.c2_bits)};
  decode(decrypt(key, ciphertext), message);
}

std::uint32_t differs(const Key& key, Bytes message, Bytes coin, Bytes sealed) {
  SecretVector<std::uint8_t> again(sealed.size());
  encrypt_group(key, message, coin, again);
  return CRYPTO_memcmp(again.data(), sealed.data(), sealed.size());
}

}  // namespace faceveil::kernels::newhope::reference
