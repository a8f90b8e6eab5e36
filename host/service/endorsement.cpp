// Any client may send a challenge, so this is a Fujisaki-Okamoto KEM with implicit rejection: one
// that was not made honestly gets an answer that is unrelated to its decryption.
#include "host/service/endorsement.hpp"

#include <openssl/crypto.h>

#include <cstring>

#include "host/keys/gallery_keys.hpp"
#include "host/service/protocol.hpp"
#include "host/service/rpc.hpp"
#include "kernels/idface/reference.hpp"

namespace faceveil::service {
namespace {

namespace ring = kernels::idface;

constexpr int kSecretBits = 8 * sizeof(host::Digest);

// Bit i is coefficient i, as under an alpha of 1.
ring::Ciphertext encapsulated(const GalleryPublicKey& key, const host::SecretDigest& secret) {
  static constexpr host::Domain kCoinDomain = host::domain("fv challenge");
  ring::Ciphertext ciphertext{};
  ring::reference::load(key.impl().ring)
      ->add_zero(host::hash<host::SecretDigest>({kCoinDomain, key.impl().digest, secret}),
                 ciphertext);
  for (int i = 0; i < kSecretBits; ++i) {
    const std::uint32_t bit = secret[i / 8] >> i % 8 & 1;
    ciphertext.c0[i] = ring::add(ciphertext.c0[i], -bit & ring::kQ / 3);
  }
  return ciphertext;
}

host::Digest endorsement(const host::SecretDigest& secret, std::string_view challenge,
                         std::string_view envelope_key) {
  static constexpr host::Domain kAnswerDomain = host::domain("fv endorse");
  return host::hash<host::Digest>(
      {kAnswerDomain, secret, as_bytes(challenge), as_bytes(envelope_key)});
}

}  // namespace

EnvelopeChallenge::EnvelopeChallenge(const GalleryPublicKey& key) {
  host::fill_random(secret_);
  ciphertext_ = as_text(kernels::bytes_of(encapsulated(key, secret_)));
}

bool EnvelopeChallenge::endorses(std::string_view envelope_key, std::string_view answer) const {
  return answer.size() == sizeof(host::Digest) &&
         host::same(as_bytes(answer), endorsement(secret_, ciphertext_, envelope_key));
}

std::string endorse(const GallerySecretKey& key, std::string_view challenge,
                    std::string_view envelope_key) {
  static constexpr host::Domain kRejectDomain = host::domain("fv reject");
  ring::Ciphertext given;
  if (key.public_key().scheme() != GalleryScheme::IdFace || challenge.size() != sizeof given) {
    throw CallError(Code::INVALID_ARGUMENT, "a challenge is one ciphertext of the scheme idface");
  }
  std::memcpy(&given, challenge.data(), sizeof given);
  kernels::Wiped<std::array<std::int16_t, ring::kN>> values{};
  ring::reference::load(key.impl().ring)->decrypt(given, 1, values.data());
  host::SecretDigest secret{};
  for (int i = 0; i < kSecretBits; ++i) secret[i / 8] |= (values[i] & 1) << i % 8;

  const kernels::Wiped<ring::Ciphertext> again{encapsulated(key.public_key(), secret)};
  const auto difference = static_cast<std::uint32_t>(CRYPTO_memcmp(&again, &given, sizeof given));
  const auto rejected = static_cast<std::uint8_t>(-((difference | -difference) >> 31));
  const auto stand_in = host::hash<host::SecretDigest>({kRejectDomain, key.impl().seed});
  for (std::size_t i = 0; i < secret.size(); ++i) secret[i] ^= rejected & (secret[i] ^ stand_in[i]);
  return std::string(as_text(endorsement(secret, challenge, envelope_key)));
}

}  // namespace faceveil::service
