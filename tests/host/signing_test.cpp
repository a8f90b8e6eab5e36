// ML-DSA-44, and whose signatures count.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "faceveil/error.hpp"
#include "host/base/sha256.hpp"
#include "host/signing/signed_message.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

namespace mldsa = kernels::mlwe::reference::mldsa;
using Message = std::vector<std::uint8_t>;

// The digest is that of what dilithium-py 1.5.1 makes of the same inputs.
TEST(MlDsa, GivesTheKnownSignatures) {
  host::Sha256 all;
  for (std::uint8_t i = 0; i < 40; ++i) {
    Message pk(mldsa::kPublicKeyBytes), sk(mldsa::kSecretKeyBytes),
        signature(mldsa::kSignatureBytes);
    const Message message(std::size_t{7} * i, i), context(i, 'c');
    mldsa::generate_key(Message(32, i), pk, sk);
    mldsa::sign(sk, message, context, Message(32), signature);
    EXPECT_TRUE(mldsa::verify(pk, message, context, signature));
    all.add(signature);
  }
  EXPECT_EQ(fmt::format("{:02x}", fmt::join(all.finish(), "")),
            "3a8f7858522e5a10801cecdbed6d2f361e819d650bc46abfba14312d3e88e25f");
}

TEST(MlDsa, IsHedgedAndRefusesAnyChange) {
  const SigningKey key = SigningKey::generate();
  Message message = {1, 2, 3}, again = message;
  host::append_signature(key, "one", message);
  host::append_signature(key, "one", again);
  EXPECT_NE(message, again);
  EXPECT_TRUE(host::is_signed_by(key.public_key(), "one", message));
  EXPECT_FALSE(host::is_signed_by(key.public_key(), "two", message));
  EXPECT_FALSE(host::is_signed_by(SigningKey::generate().public_key(), "one", message));
  // Every byte of the hints, whose unused ones must be 0.
  for (std::size_t at = 0; at < message.size(); at += at + 120 < message.size() ? 29 : 1) {
    again = message;
    again[at] ^= 1 << at % 8;
    EXPECT_FALSE(host::is_signed_by(key.public_key(), "one", again)) << at;
  }
}

class Certificates : public testing::Test {
 protected:
  std::filesystem::path saved(const Message& bytes) const {
    write_file(dir / "file", std::string(host::as_text(bytes)));
    return dir / "file";
  }
  Message certificate(const SigningKey& issuer) const {
    return host::write_certificate(issuer, {device.public_key(), "gate\x1b"});
  }
  Signer check(const Trust& trusted, const Message& certificate) const {
    const Message bytes =
        host::sign_message(device.with_certificate(saved(certificate)), "test", {}, true);
    const host::SignedMessage message(bytes);
    return host::check_messages(trusted, "test", {&message, 1});
  }

  TempDir dir;
  SigningKey authority = SigningKey::generate(), device = SigningKey::generate(),
             stranger = SigningKey::generate();
  Trust trust{{authority.public_key()}};
};

TEST_F(Certificates, CountOnlyAsTheirAuthoritySignedThem) {
  const Signer signer = check(trust, certificate(authority));
  EXPECT_EQ(signer.device, "gate\\x1b");
  EXPECT_EQ(signer.fingerprint, device.public_key().fingerprint());
  EXPECT_THROW(check(trust, certificate(stranger)), Refused);
  Message renamed = certificate(authority);
  renamed[64 + host::kVerifyingKeyBytes] = 'l';
  EXPECT_THROW(check(trust, renamed), Refused);
  EXPECT_THROW(stranger.with_certificate(saved(certificate(authority))), Error);
}

TEST_F(Certificates, MayBeGivenApart) {
  const Message bytes = host::sign_message(device, "test", {}, false);
  const host::SignedMessage message(bytes);
  const auto given = [&](const SigningKey& issuer) {
    return Trust({authority.public_key()}, {}, {saved(certificate(issuer))});
  };
  EXPECT_THROW(host::check_messages(trust, "test", {&message, 1}), Refused);
  EXPECT_THROW(host::check_messages(given(stranger), "test", {&message, 1}), Refused);
  EXPECT_EQ(host::check_messages(given(authority), "test", {&message, 1}).authority,
            authority.public_key().fingerprint());
}

TEST_F(Certificates, CannotBeBorrowed) {
  auto borrower = std::make_shared<SigningKey::Impl>(stranger.impl());
  borrower->certificate = certificate(authority);
  const Message bytes = host::sign_message(SigningKey(borrower), "test", {}, true);
  const host::SignedMessage message(bytes);
  EXPECT_THROW(host::check_messages(trust, "test", {&message, 1}), Refused);
}

TEST_F(Certificates, EndWithARevocation) {
  const auto with_list = [&](const SigningKey& issuer, const SigningKey& revoked) {
    return Trust({authority.public_key()},
                 {saved(host::write_revocations(issuer, {{revoked.public_key().impl().digest}}))});
  };
  EXPECT_TRUE(check(with_list(authority, stranger), certificate(authority)).unrevoked_at);
  EXPECT_THAT([&] { check(with_list(authority, device), certificate(authority)); },
              testing::ThrowsMessage<Refused>(testing::HasSubstr("revoked")));
  EXPECT_THROW(with_list(stranger, device), Refused);
}

}  // namespace
}  // namespace faceveil::test
