// Our ring arithmetic, under the sampler and the encodings of NewHope's specification
// (version 1.1), must give its authors' known answers.
#include <gtest/gtest.h>

#include <bit>

#include "kernels/newhope/reference.hpp"
#include "kernels/newhope/reference_coding.hpp"
#include "kernels/newhope/roots.hpp"
#include "tests/support/vectors.hpp"

namespace faceveil::kernels::newhope::reference {
namespace {

constexpr int kN = 1024;
using test::ByteString;
using test::read_vectors;
using test::Vector;

// The specification keeps transforms in natural order. This is where we keep its i-th value.
int our_position(int i) {
  const int reversed = bit_reverse(i, 10);
  return reversed % 32 * 32 + reversed / 32;
}

template <class Place>
Poly gathered(const Poly& p, Place place) {
  Poly result(kN);
  for (int i = 0; i < kN; ++i) result[i] = p[place(i)];
  return result;
}

// It feeds samples to the NTT as if they were bit-reversed.
Poly unreversed(const Poly& p) {
  return gathered(p, [](int i) { return bit_reverse(i, 10); });
}

Poly gen_a(ByteString seed) {
  Poly a(kN);
  seed.push_back(0);
  for (int block = 0; block < kN / 64; ++block) {
    seed.back() = block;
    std::array<std::uint16_t, 168> stream{};
    shake128({seed}, {reinterpret_cast<std::uint8_t*>(stream.data()), sizeof stream});
    for (int taken = 0, i = 0; taken < 64; ++i) {
      if (stream.at(i) < 5 * kQ) a[our_position(64 * block + taken++)] = stream[i] % kQ;
    }
  }
  return a;
}

Poly sample(const ByteString& seed, std::uint8_t nonce) {
  Poly p;
  for (std::uint8_t block = 0; block < kN / 64; ++block) {
    std::array<std::uint8_t, 128> bits{};
    shake256({seed, bytes_of(nonce), bytes_of(block)}, bits);
    for (int i = 0; i < 128; i += 2) {
      p.push_back((kQ + std::popcount(bits[i]) - std::popcount(bits[i + 1])) % kQ);
    }
  }
  return p;
}

// One little-endian string of bits.
ByteString serialise(const Poly& p, int bits) {
  ByteString bytes(kN * bits / 8);
  for (int i = 0; i < kN * bits; ++i) bytes[i / 8] |= ((p[i / bits] >> (i % bits)) & 1) << (i % 8);
  return bytes;
}

ByteString serialise_transform(const Poly& p) { return serialise(gathered(p, our_position), 14); }

ByteString operator+(ByteString x, const ByteString& y) {
  x.insert(x.end(), y.begin(), y.end());
  return x;
}

// Each of 256 bits goes into four coefficients.
Poly encode_four_times(const ByteString& message) {
  Poly p(kN);
  for (int i = 0; i < kN; ++i) p[i] = ((message[i % 256 / 8] >> (i % 8)) & 1) * (kQ / 2);
  return p;
}

ByteString decode_four_times(const Poly& p) {
  ByteString message(32);
  for (int i = 0; i < 256; ++i) {
    int distance = 0;
    for (int j = i; j < kN; j += 256) distance += std::abs(p[j] - kQ / 2);
    message[i / 8] |= (distance < kQ ? 1 : 0) << (i % 8);
  }
  return message;
}

TEST(Specification, ReproducesTheCpaPkeKnownAnswers) {
  const auto path = test::data_path("vectors/newhope1024-cpa-pke.txt");
  REQUIRE_DATA(path);
  const std::vector<Vector> vectors = read_vectors(path);
  ASSERT_EQ(vectors.size(), 5);
  for (const Vector& v : vectors) {
    ByteString seeds(64);
    shake256({ByteString{1}, v.at("seed")}, seeds);
    const ByteString public_seed(seeds.begin(), seeds.begin() + 32);
    const ByteString noise_seed(seeds.begin() + 32, seeds.end());
    const Key key = make_key(Set::NewHope1024, gen_a(public_seed),
                             unreversed(sample(noise_seed, 0)), unreversed(sample(noise_seed, 1)));
    EXPECT_EQ(serialise_transform(key.b) + public_seed, v.at("pk"));
    EXPECT_EQ(serialise_transform(key.s), v.at("sk"));

    const ByteString& coins = v.at("coins");
    const auto [c1, c2] =
        encrypt(key, encode_four_times(v.at("message")), unreversed(sample(coins, 0)),
                unreversed(sample(coins, 1)), sample(coins, 2));
    const Poly short_c2 = compress(c2, 3);
    EXPECT_EQ(serialise_transform(c1) + serialise(short_c2, 3), v.at("ciphertext"));
    EXPECT_EQ(decode_four_times(decrypt(key, {c1, decompress(short_c2, 3)})), v.at("message"));
  }
}

}  // namespace
}  // namespace faceveil::kernels::newhope::reference
