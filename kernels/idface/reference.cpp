#include "kernels/idface/reference.hpp"

#include <algorithm>

#include "kernels/common/ntt.hpp"

namespace faceveil::kernels::idface::reference {
namespace {

// std::popcount may become a table, whose index would be secret.
std::uint32_t ones(std::uint32_t word) {
  word -= word >> 1 & 0x55555555;
  word = (word & 0x33333333) + (word >> 2 & 0x33333333);
  return ((word + (word >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

template <class Stream>
std::vector<std::uint32_t> uniform(Stream fill) {
  // One word in 350,000 is dropped, so 32 spare ones never run out.
  std::vector<std::uint32_t> a(kN + 32);
  fill({reinterpret_cast<std::uint8_t*>(a.data()), a.size() * sizeof a[0]});
  std::erase_if(a, [](std::uint32_t word) { return word >= kQ; });
  a.resize(kN);
  return a;
}

class Scheme final : public CpuScheme {
 public:
  explicit Scheme(Key key) : key_(std::move(key)) {}

  void add_zero(const Coin& coin, Ciphertext& ciphertext) const override {
    Wiped<Sample> drawn = sample(coin);
    Poly &u = drawn.ternary, &e1 = drawn.noise[0], &e2 = drawn.noise[1];
    ntt(u);
    ntt(e2);
    for (int i = 0; i < kN; ++i) {
      ciphertext.c1[i] = add(ciphertext.c1[i], add(multiply(key_.a[i], u[i]), e2[i]));
      u[i] = multiply(key_.b[i], u[i]);
    }
    inverse_ntt(u);
    for (int i = 0; i < kN; ++i) ciphertext.c0[i] = add(ciphertext.c0[i], add(u[i], e1[i]));
  }

  void encrypt(const Coin& coin, Ciphertext& ciphertext) const override {
    const Wiped<Sample> drawn = sample(coin);
    const Wiped<Poly> product = times_secret(ciphertext.c1);
    for (int i = 0; i < kN; ++i) {
      ciphertext.c0[i] = add(ciphertext.c0[i], subtract(drawn.noise[0][i], product[i]));
    }
  }

  void extract(const InnerProduct& product, const Ciphertext& source, Extract& out) const override {
    Wiped<Poly> weights{};
    for (int i = 0; i < kN; ++i) weights[InnerProduct::place_of(i)] = product.weight(i, 1);
    ntt(weights);
    Wiped<Ciphertext> whole{source};
    ntt(whole.c0);
    for (int i = 0; i < kN; ++i) {
      whole.c0[i] = multiply(whole.c0[i], weights[i]);
      whole.c1[i] = multiply(whole.c1[i], weights[i]);
    }
    inverse_ntt(whole.c0);
    add_zero(product.coin, whole);
    out = {whole.c1, whole.c0[0]};
  }

  std::uint32_t phase(const Extract& extract) const override {
    return add(extract.c0, times_secret(extract.c1)[0]);
  }

  int decrypt(const Ciphertext& ciphertext, int alpha, std::int16_t* scores) const override {
    const Wiped<Poly> product = times_secret(ciphertext.c1);
    int highest = -alpha;
    for (int i = 0; i < kN; ++i) {
      const int score = decode(add(ciphertext.c0[i], product[i]), alpha);
      scores[i] = static_cast<std::int16_t>(score);
      highest -= (highest - score) & (highest - score) >> 31;
    }
    return highest;
  }

  void sum(const Ciphertext* columns, std::span<const Query> queries,
           Ciphertext* sums) const override {
    for (const Query& query : queries) {
      Ciphertext& sum = *sums++ = {};
      const auto take = [&](std::span<const std::uint16_t> terms, auto combine) {
        for (const std::uint16_t column : terms) {
          std::ranges::transform(sum.c0, columns[column].c0, sum.c0.begin(), combine);
          std::ranges::transform(sum.c1, columns[column].c1, sum.c1.begin(), combine);
        }
      };
      take(query.plus, [](std::uint32_t x, std::uint32_t y) { return add(x, y); });
      take(query.minus, [](std::uint32_t x, std::uint32_t y) { return subtract(x, y); });
    }
  }

 private:
  Wiped<Poly> times_secret(const Poly& transformed) const {
    Wiped<Poly> product{};
    for (int i = 0; i < kN; ++i) product[i] = multiply(transformed[i], key_.s[i]);
    inverse_ntt(product);
    return product;
  }

  Key key_;
};

}  // namespace

Poly twiddles(std::uint32_t root) {
  Poly table{};
  std::uint32_t value = 1;
  for (int i = 0; i < kN; ++i, value = multiply(value, root)) {
    table[bit_reverse(i, kLayers)] = value;
  }
  return table;
}

void ntt(Poly& p) {
  static const Poly kTable = twiddles(kPsi);
  for (int half = kN / 2; half > 0; half /= 2) {
    for (int start = 0, index = kN / 2 / half; start < kN; start += 2 * half, ++index) {
      for (int i = start; i < start + half; ++i) {
        const std::uint32_t t = multiply(p[i + half], kTable[index]);
        p[i + half] = subtract(p[i], t);
        p[i] = add(p[i], t);
      }
    }
  }
}

void inverse_ntt(Poly& p) {
  static const Poly kTable = twiddles(power(kPsi, kQ - 2));
  for (int half = 1; half < kN; half *= 2) {
    for (int start = 0, index = kN / 2 / half; start < kN; start += 2 * half, ++index) {
      for (int i = start; i < start + half; ++i) {
        const std::uint32_t t = subtract(p[i], p[i + half]);
        p[i] = add(p[i], p[i + half]);
        p[i + half] = multiply(t, kTable[index]);
      }
    }
  }
  constexpr std::uint32_t kOverN = power(kN, kQ - 2);
  for (std::uint32_t& x : p) x = multiply(x, kOverN);
}

Wiped<Sample> sample(const Coin& coin) {
  Wiped<std::array<Poly, 3>> words{};
  chacha20(coin, {reinterpret_cast<std::uint8_t*>(words.data()), sizeof words});
  Wiped<Sample> drawn{};
  for (int i = 0; i < kN; ++i) {
    const std::uint32_t rest = words[2][i];
    drawn.noise[0][i] = subtract(ones(words[0][i]) + ones(rest & 0x3ff), kNoiseBits);
    drawn.noise[1][i] = subtract(ones(words[1][i]) + ones(rest >> 10 & 0x3ff), kNoiseBits);
    // Of the 4096 values, 1365 give -1, and as many give 1.
    drawn.ternary[i] = subtract((3 * (rest >> 20) + 1) >> 12, 1);
  }
  return drawn;
}

std::vector<std::uint32_t> expand(Bytes seed) {
  return uniform([&](std::span<std::uint8_t> out) { shake128({seed}, out); });
}

std::vector<std::uint32_t> expand_quickly(Bytes seed) {
  return uniform([&](std::span<std::uint8_t> out) { chacha20(seed, out); });
}

Key generate_key(Bytes public_seed, const Coin& coin) {
  Wiped<Sample> drawn = sample(coin);
  Poly &s = drawn.ternary, &e = drawn.noise[0];
  ntt(s);
  ntt(e);
  Key key{expand(public_seed), std::vector<std::uint32_t>(kN), {s.begin(), s.end()}};
  for (int i = 0; i < kN; ++i) key.b[i] = subtract(e[i], multiply(key.a[i], s[i]));
  declassify(key.b.data(), sizeof(Poly));  // it is the public key
  return key;
}

std::unique_ptr<CpuScheme> load(const Key& key) { return std::make_unique<Scheme>(key); }

}  // namespace faceveil::kernels::idface::reference
