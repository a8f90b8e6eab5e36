#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <numeric>

#include "faceveil/error.hpp"
#include "host/base/hashing.hpp"
#include "host/keys/xwing.hpp"
#include "tests/support/vectors.hpp"

namespace faceveil::host {
namespace {

using kernels::mlwe::ModuleSet;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

template <std::size_t N>
std::array<std::uint8_t, N> counting_from(std::uint8_t first) {
  std::array<std::uint8_t, N> bytes{};
  std::iota(bytes.begin(), bytes.end(), first);
  return bytes;
}

std::string digest_of(std::initializer_list<Bytes> parts) {
  return fmt::format("{:02x}", fmt::join(hash<std::array<std::uint8_t, 16>>(parts), ""));
}

test::ByteString flipped(test::ByteString bytes, std::size_t at) {
  bytes.at(at) ^= 1;
  return bytes;
}

struct Case {
  ModuleSet set;
  const char* name;
  const char* digest;  // of what kyber-py 1.2.0 gives in AgreesWithAnotherImplementation
};

class MlKem : public ::testing::TestWithParam<Case> {
 protected:
  static std::filesystem::path vectors(const char* what) {
    return test::data_path(fmt::format("vectors/{}-{}.txt", GetParam().name, what));
  }

  ModuleSet set = GetParam().set;
  mlkem::KeyPair pair = mlkem::generate_key(set, counting_from<32>(0), counting_from<32>(32));
  Encapsulation sent = mlkem::encapsulate(set, pair.ek, counting_from<32>(64));
};

INSTANTIATE_TEST_SUITE_P(
    Sets, MlKem,
    ::testing::Values(Case{ModuleSet::Kyber512, "mlkem512", "c6a35ebf7b3307ce69c60b7fcf94800f"},
                      Case{ModuleSet::Kyber768, "mlkem768", "e796bf18b559db522282e3d6e2ee61ba"},
                      Case{ModuleSet::Kyber1024, "mlkem1024", "8c3e8e527545823d8250296e3db6b41d"}),
    [](const auto& each) { return each.param.name; });

TEST_P(MlKem, GivesNistsAnswers) {
  REQUIRE_DATA(vectors("keygen"));
  int cases = 0, rejected = 0;
  for (const test::Vector& v : test::read_vectors(vectors("keygen"))) {
    const mlkem::KeyPair made = mlkem::generate_key(set, v.at("d"), v.at("z"));
    EXPECT_EQ(made.ek, v.at("ek"));
    EXPECT_THAT(made.dk, ElementsAreArray(v.at("dk")));
    ++cases;
  }
  for (const test::Vector& v : test::read_vectors(vectors("encaps"))) {
    const Encapsulation made = mlkem::encapsulate(set, v.at("ek"), v.at("m"));
    EXPECT_EQ(made.ciphertext, v.at("c"));
    EXPECT_THAT(made.secret, ElementsAreArray(v.at("k")));
    ++cases;
  }
  for (const test::Vector& v : test::read_vectors(vectors("decaps"))) {
    EXPECT_THAT(mlkem::decapsulate(set, v.at("dk"), v.at("c")), ElementsAreArray(v.at("k")));
    rejected += v.at("rejected").front();
    ++cases;
  }
  EXPECT_EQ(cases, 15);
  EXPECT_GT(rejected, 0);
}

TEST_P(MlKem, AgreesWithAnotherImplementation) {
  EXPECT_EQ(digest_of({pair.ek, pair.dk, sent.secret, sent.ciphertext,
                       mlkem::decapsulate(set, pair.dk, flipped(sent.ciphertext, 0))}),
            GetParam().digest);
  EXPECT_EQ(mlkem::decapsulate(set, pair.dk, sent.ciphertext), sent.secret);
}

TEST_P(MlKem, AChangeAnywhereGivesTheRejectionValue) {
  for (std::size_t at = sent.ciphertext.size() - 1; at >= 37; at -= 37) {
    const test::ByteString changed = flipped(sent.ciphertext, at);
    EXPECT_EQ(mlkem::decapsulate(set, pair.dk, changed),
              hash<SharedSecret>({counting_from<32>(32), changed}))
        << at;
  }
}

TEST_P(MlKem, MalformedInputsAreRefused) {
  const auto m = counting_from<32>(0);
  EXPECT_THROW(mlkem::encapsulate(set, Bytes(pair.ek).subspan(1), m), Error);
  pair.ek[0] = kernels::mlwe::kKyberQ & 0xff;
  pair.ek[1] = kernels::mlwe::kKyberQ >> 8;
  EXPECT_THROW(mlkem::encapsulate(set, pair.ek, m), Error);
  --pair.ek[0];
  EXPECT_NO_THROW(mlkem::encapsulate(set, pair.ek, m));

  EXPECT_THROW(mlkem::decapsulate(set, pair.dk, Bytes(sent.ciphertext).subspan(1)), Error);
  EXPECT_THROW(mlkem::decapsulate(set, Bytes(pair.dk).subspan(1), sent.ciphertext), Error);
  pair.dk[params(set).secret_key_bytes()] ^= 1;
  EXPECT_THROW(mlkem::decapsulate(set, pair.dk, sent.ciphertext), Error);
}

class XWing : public ::testing::Test {
 protected:
  std::optional<SharedSecret> open(Bytes ciphertext) const {
    return key.decapsulate(ciphertext.first<xwing::kCiphertextBytes>());
  }

  xwing::SecretKey key{counting_from<32>(0)};
  Encapsulation sent = xwing::encapsulate(key.public_key(), counting_from<64>(32));
};

// The digest is of what the draft's own Python gives.
TEST_F(XWing, AgreesWithAnotherImplementation) {
  EXPECT_EQ(digest_of({key.public_key(), sent.secret, sent.ciphertext,
                       open(flipped(sent.ciphertext, 0)).value()}),
            "34eefa1d1d93ba13fd5621443c8ee5cf");
  EXPECT_EQ(open(sent.ciphertext), sent.secret);
}

TEST_F(XWing, TheBitThatX25519IgnoresStillChangesTheSecret) {
  sent.ciphertext.back() ^= 0x80;
  EXPECT_NE(open(sent.ciphertext).value(), sent.secret);
}

TEST_F(XWing, PointsOfSmallOrderAreRefused) {
  test::ByteString public_key(key.public_key().begin(), key.public_key().end());
  for (const std::uint8_t u : {0, 1}) {
    const std::array<std::uint8_t, 32> point = {u};
    std::ranges::copy(point, public_key.end() - 32);
    EXPECT_THAT([&] { xwing::check_public_key(public_key); },
                ThrowsMessage<Error>(HasSubstr("small order")));
    std::ranges::copy(point, sent.ciphertext.end() - 32);
    EXPECT_FALSE(open(sent.ciphertext).has_value());
  }
}

}  // namespace
}  // namespace faceveil::host
