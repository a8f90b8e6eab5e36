// Key pairs from a seed, and their PEM files.
#include "host/puf/key_pairs.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "host/puf/pem.hpp"
#include "kernels/mlwe/reference_mldsa.hpp"
#include "kernels/mlwe/reference_saber.hpp"
#include "tests/support/files.hpp"
#include "tests/support/vectors.hpp"

namespace faceveil::test {
namespace {

namespace puf = host::puf;
using host::Bytes;
using host::SecretDigest;
using testing::ElementsAreArray;

SecretDigest seed_of(Bytes bytes) {
  SecretDigest seed{};
  std::ranges::copy(bytes, seed.begin());
  return seed;
}

TEST(DeviceKeys, MatchTheKnownAnswers) {
  REQUIRE_DATA(data_path("vectors"));
  const auto each = [](const std::string& file) {
    const std::vector<Vector> vectors = read_vectors(data_path("vectors/" + file));
    EXPECT_EQ(vectors.size(), 5) << file;
    return vectors;
  };
  const auto public_key = [](DeviceScheme scheme, Bytes seed) {
    return puf::generate_key_pair(scheme, seed_of(seed)).public_key;
  };
  for (const Vector& known : each("mldsa44-keygen.txt")) {
    ByteString pk(1312), sk(2560);
    kernels::mlwe::reference::mldsa::generate_key(known.at("seed"), pk, sk);
    EXPECT_EQ(sk, known.at("sk"));
    EXPECT_EQ(public_key(DeviceScheme::MlDsa44, known.at("seed")), known.at("pk"));
  }
  for (const Vector& known : each("mlkem768-keygen.txt")) {
    EXPECT_EQ(public_key(DeviceScheme::MlKem768, known.at("d")), known.at("ek"));
  }
  // The secret's seed is derived here, so only the matrix's can be compared.
  for (const Vector& known : each("lightsaber-indcpa.txt")) {
    const ByteString pk = public_key(DeviceScheme::LightSaber, known.at("seed_a_raw"));
    EXPECT_EQ(ByteString(pk.end() - 32, pk.end()), known.at("seed_a"));
  }
}

// What `openssl genpkey` 4.0.1 writes for the same seeds, and SHA-256 of its public keys' DER.
TEST(DeviceKeys, AreWrittenAsOpenSslWritesThem) {
  SecretDigest seed{};
  std::iota(seed.begin(), seed.end(), 0);
  const auto expect = [&](DeviceScheme scheme, const std::string& lines, const char* digest) {
    const puf::KeyPair pair = puf::generate_key_pair(scheme, seed);
    const auto pem = puf::private_pem(scheme, pair.private_key);
    EXPECT_EQ(std::string(pem.begin(), pem.end()),
              "-----BEGIN PRIVATE KEY-----\n" + lines + "-----END PRIVATE KEY-----\n");
    EXPECT_EQ(puf::fingerprint(scheme, pair.public_key), digest);
    EXPECT_EQ(puf::fingerprint_of_pem(puf::public_pem(scheme, pair.public_key)), digest);
  };
  expect(DeviceScheme::MlDsa44,
         "MDQCAQAwCwYJYIZIAWUDBAMRBCKAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZ\nGhscHR4f\n",
         "837832708c5236d951581f1fddf2b79991b3424a0486d16da1ddad0fd69701be");
  expect(DeviceScheme::MlKem768,
         "MFQCAQAwCwYJYIZIAWUDBAQCBEKAQAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZ\n"
         "GhscHR4fLCANmP3UBcEv4Y1tkfPWEuGTwajTQpt6No6pp+HDwlg=\n",
         "c23e23dd3d485a9256cda09358a4a286e00b373db10761eadf99f710649ca31c");
}

TEST(DeviceKeys, ASaberKeyDecryptsWhatItsPublicKeyEncrypts) {
  namespace saber = kernels::mlwe::reference::saber;
  constexpr auto kSet = kernels::mlwe::ModuleSet::LightSaber;
  const puf::KeyPair pair = puf::generate_key_pair(DeviceScheme::LightSaber, {{7}});
  const Bytes key = pair.private_key;
  ASSERT_EQ(key.size(), 1568);
  EXPECT_THAT(pair.public_key, ElementsAreArray(key.subspan(832, 672)));
  const ByteString message(32, 0x5a);
  ByteString sealed(params(kSet).ciphertext_bytes()), opened(32);
  saber::encrypt(kSet, saber::expand_public_key(kSet, pair.public_key), message, message, sealed);
  saber::decrypt(kSet, saber::expand_secret_key(kSet, key.first(832)), saber_h2(kSet), sealed,
                 opened);
  EXPECT_EQ(opened, message);
}

}  // namespace
}  // namespace faceveil::test
