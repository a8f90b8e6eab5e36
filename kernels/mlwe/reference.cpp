#include "kernels/mlwe/reference.hpp"

#include "kernels/mlwe/reference_kyber.hpp"
#include "kernels/mlwe/reference_saber.hpp"

namespace faceveil::kernels::mlwe::reference {
namespace {

void subtract_rings(Bytes x, Bytes y, int bits, std::span<std::uint8_t> out) {
  Rings difference = read_rings(x, bits);
  const Rings other = read_rings(y, bits);
  for (std::size_t k = 0; k < other.size(); ++k) {
    for (int i = 0; i < kDegree; ++i) difference[k][i] -= other[k][i];
  }
  write_rings(difference, bits, out);
}

// Without the instruction, std::popcount may look its argument up in a table.
std::uint32_t ones(std::uint8_t byte) {
  std::uint32_t sum = 0;
  for (int i = 0; i < 8; ++i) sum += (byte >> i) & 1;
  return sum;
}

Rings expand_public(const ModuleKey& key) {
  if (key.public_key.empty()) return {};
  return params(key.set).saber ? saber::expand_public_key(key.set, key.public_key)
                               : kyber::expand_public_key(key.set, key.public_key);
}

Rings expand_secret(const ModuleKey& key) {
  if (key.secret_key.empty()) return {};
  return params(key.set).saber ? saber::expand_secret_key(key.set, key.secret_key)
                               : kyber::expand_secret_key(key.set, key.secret_key);
}

SecretVector<std::int16_t> coefficients(ModuleSet set, const Rings& rings) {
  const int q = params(set).saber ? 1 << kSaberQBits : kKyberQ;
  SecretVector<std::int16_t> all;
  all.reserve(rings.size() * kDegree);
  for (const Ring& ring : rings) {
    const Ring f = params(set).saber ? ring : kyber::inverse_ntt(ring);
    for (const int x : f) all.push_back(x - (((q / 2 - x) >> 31) & q));
  }
  return all;
}

class TemplateCipher final : public CpuTemplateCipher {
 public:
  explicit TemplateCipher(const ModuleKey& key)
      : set_(key.set), p_(params(set_)), public_key_(expand_public(key)), s_(expand_secret(key)) {}

  void run(const TemplateBatch& batch) const override {
    for (std::size_t i = 0; i < batch.count; ++i) run_one(batch.part(i, 1));
  }

  void hamming(const TemplateShape& shape, const std::uint8_t* probe, const std::uint8_t* rows,
               std::size_t count, std::uint32_t* distances) const override {
    for (std::size_t row = 0; row < count; ++row) {
      distances[row] = 0;
      for (std::size_t i = 0; i < shape.plain_bytes(); ++i)
        distances[row] += ones(probe[i] ^ *rows++);
    }
  }

 private:
  void run_one(const TemplateBatch& one) const {
    switch (one.work) {
      case TemplateWork::Encrypt:
        return encrypt(one);
      case TemplateWork::Subtract:
        return subtract(one, one.out);
      case TemplateWork::Decrypt:
        return decrypt(one, one.first, one.out);
      case TemplateWork::Count:
        return count(one, one.first);
      case TemplateWork::Compare:
        std::vector<std::uint8_t> difference(one.shape.sealed_bytes());
        subtract(one, difference.data());
        return count(one, difference.data());
    }
  }

  void encrypt(const TemplateBatch& one) const {
    for (std::size_t block = 0; block < one.shape.blocks(); ++block) {
      const Bytes message(one.first + block * kBlockBytes, kBlockBytes);
      const Bytes coins(one.second + block * kModuleSeedBytes, kModuleSeedBytes);
      const std::span c(one.out + block * p_.ciphertext_bytes(), p_.ciphertext_bytes());
      p_.saber ? saber::encrypt(set_, public_key_, message, coins, c)
               : kyber::encrypt(set_, public_key_, message, coins, c);
    }
  }

  void subtract(const TemplateBatch& one, std::uint8_t* out) const {
    const auto part = [&](std::size_t at, std::size_t size, int bits) {
      subtract_rings({one.first + at, size}, {one.second + at, size}, bits, {out + at, size});
    };
    for (std::size_t at = 0; at < one.shape.sealed_bytes(); at += p_.ciphertext_bytes()) {
      part(at, p_.u_bytes(), p_.u_bits);
      part(at + p_.u_bytes(), p_.v_bytes(), p_.v_bits);
    }
  }

  void decrypt(const TemplateBatch& one, const std::uint8_t* sealed, std::uint8_t* plain) const {
    for (std::size_t block = 0; block < one.shape.blocks(); ++block) {
      const Bytes c(sealed + block * p_.ciphertext_bytes(), p_.ciphertext_bytes());
      const std::span message(plain + block * kBlockBytes, kBlockBytes);
      p_.saber ? saber::decrypt(set_, s_, one.h2(), c, message)
               : kyber::decrypt(set_, s_, c, message);
      for (int i = one.shape.live_bits(block); i < kDegree; ++i) message[i / 8] &= ~(1 << i % 8);
    }
  }

  void count(const TemplateBatch& one, const std::uint8_t* difference) const {
    SecretVector<std::uint8_t> plain(one.shape.plain_bytes());
    decrypt(one, difference, plain.data());
    std::uint32_t sum = 0;
    for (const std::uint8_t byte : plain) sum += ones(byte);
    std::memcpy(one.out, &sum, sizeof sum);
  }

  ModuleSet set_;
  ModuleParams p_;
  Rings public_key_, s_;
};

}  // namespace

ModuleKey generate_module_key(ModuleSet set, Bytes seeds) {
  const ModuleParams p = params(set);
  require_size(seeds, 2 * kModuleSeedBytes);
  ModuleKey key = {set, std::vector<std::uint8_t>(p.public_key_bytes()),
                   SecretVector<std::uint8_t>(p.secret_key_bytes())};
  const Bytes first = seeds.first(kModuleSeedBytes), second = seeds.last(kModuleSeedBytes);
  p.saber ? saber::generate_key(set, first, second, key.public_key, key.secret_key)
          : kyber::generate_key(set, first, key.public_key, key.secret_key);
  return key;
}

SecretVector<std::int16_t> public_coefficients(const ModuleKey& key) {
  return coefficients(key.set, expand_public(key));
}

SecretVector<std::int16_t> secret_coefficients(const ModuleKey& key) {
  return coefficients(key.set, expand_secret(key));
}

std::unique_ptr<CpuTemplateCipher> load_module(const ModuleKey& key) {
  return std::make_unique<TemplateCipher>(key);
}

}  // namespace faceveil::kernels::mlwe::reference
