// The reference Kyber and Saber against their authors' known answers.
#include <gtest/gtest.h>

#include "kernels/mlwe/reference_kyber.hpp"
#include "kernels/mlwe/reference_saber.hpp"
#include "tests/support/vectors.hpp"

namespace faceveil::kernels::mlwe::reference {
namespace {

using test::ByteString;

TEST(Kyber, GivesTheKnownAnswers) {
  for (const ModuleSet set : {ModuleSet::Kyber512, ModuleSet::Kyber768, ModuleSet::Kyber1024}) {
    const ModuleParams p = params(set);
    const auto path = test::data_path("vectors/kpke" + std::to_string(kDegree * p.rank) + ".txt");
    REQUIRE_DATA(path);
    const auto vectors = test::read_vectors(path);
    ASSERT_EQ(vectors.size(), 5);
    for (const test::Vector& v : vectors) {
      ByteString ek(p.public_key_bytes()), dk(p.secret_key_bytes()), c(p.ciphertext_bytes()), m(32);
      kyber::generate_key(set, v.at("d"), ek, dk);
      EXPECT_EQ(ek, v.at("pk"));
      EXPECT_EQ(dk, v.at("sk"));
      EXPECT_TRUE(kyber::is_valid_public_key(set, ek));
      kyber::encrypt(set, ek, v.at("message"), v.at("coins"), c);
      EXPECT_EQ(c, v.at("ciphertext"));
      kyber::decrypt(set, dk, c, m);
      EXPECT_EQ(m, v.at("message"));
    }
  }
}

TEST(Kyber, RefusesAPublicKeyWithAnUnreducedCoefficientOrTheWrongSize) {
  constexpr ModuleSet kSet = ModuleSet::Kyber768;
  Rings t(3);
  ByteString ek(params(kSet).public_key_bytes(), 0xff);
  for (const int last : {kKyberQ - 1, kKyberQ}) {
    t.back().back() = last;
    write_rings(t, kKyberQBits, std::span(ek).first(ek.size() - kModuleSeedBytes));
    EXPECT_EQ(kyber::is_valid_public_key(kSet, ek), last < kKyberQ);
  }
  EXPECT_FALSE(kyber::is_valid_public_key(kSet, ByteString(ek.size() - 1)));
  EXPECT_THROW(kyber::expand_public_key(ModuleSet::Kyber512, ek), std::invalid_argument);
}

TEST(Saber, GivesTheKnownAnswers) {
  for (const ModuleSet set : {ModuleSet::LightSaber, ModuleSet::Saber, ModuleSet::FireSaber}) {
    const ModuleParams p = params(set);
    const auto path = test::data_path("vectors/" + std::string(p.name) + "-indcpa.txt");
    REQUIRE_DATA(path);
    const auto vectors = test::read_vectors(path);
    ASSERT_EQ(vectors.size(), 5);
    for (const test::Vector& v : vectors) {
      ByteString pk(p.public_key_bytes()), sk(p.secret_key_bytes()), c(p.ciphertext_bytes()), m(32);
      saber::generate_key(set, v.at("seed_a_raw"), v.at("seed_s"), pk, sk);
      EXPECT_EQ(pk, v.at("pk"));
      EXPECT_EQ(sk, v.at("sk"));
      saber::encrypt(set, saber::expand_public_key(set, pk), v.at("message"), v.at("coins"), c);
      EXPECT_EQ(c, v.at("ciphertext"));
      saber::decrypt(set, saber::expand_secret_key(set, sk), saber_h2(set), c, m);
      EXPECT_EQ(m, v.at("message"));
    }
  }
}

TEST(Saber, ADifferenceNeedsItsOwnRoundingConstant) {
  constexpr ModuleSet kSet = ModuleSet::LightSaber;
  const auto path = test::data_path("vectors/lightsaber-diff-bias.txt");
  REQUIRE_DATA(path);
  const test::Vector v = test::read_vectors(path).at(0);
  const Rings s = saber::expand_secret_key(kSet, v.at("sk"));
  ByteString m(kBlockBytes);
  saber::decrypt(kSet, s, saber_h2(kSet), v.at("ciphertext_diff"), m);
  EXPECT_EQ(m, v.at("message_diff"));
  EXPECT_NE(m, v.at("message_xor"));
  saber::decrypt(kSet, s, kSaberDifferenceH2, v.at("ciphertext_diff"), m);
  EXPECT_EQ(m, v.at("message_xor"));
}

}  // namespace
}  // namespace faceveil::kernels::mlwe::reference
