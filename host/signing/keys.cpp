#include "host/signing/keys.hpp"

#include "faceveil/files.hpp"
#include "host/keys/key_file.hpp"
#include "host/puf/pem.hpp"
#include "host/signing/certificate.hpp"

namespace faceveil {
namespace host {

VerifyingKey verifying_key_of(Bytes payload) {
  if (payload.size() != kVerifyingKeyBytes)
    throw Error("the key has the wrong length for its scheme");
  return VerifyingKey(
      std::make_shared<const VerifyingKey::Impl>(KeyUse::Signing, kSigningScheme, payload));
}

SigningKey signing_key_of(Bytes seed) {
  namespace mldsa = kernels::mlwe::reference::mldsa;
  if (seed.size() != kKeySeedBytes) throw Error("the key has the wrong length for its scheme");
  std::vector<std::uint8_t> payload(kVerifyingKeyBytes);
  kernels::SecretVector<std::uint8_t> expanded(mldsa::kSecretKeyBytes);
  mldsa::generate_key(seed, payload, expanded);
  return SigningKey(std::make_shared<const SigningKey::Impl>(SigningKey::Impl{
      {seed.begin(), seed.end()}, std::move(expanded), verifying_key_of(payload)}));
}

void append_signature(const SigningKey& key, std::string_view context,
                      std::vector<std::uint8_t>& message) {
  SecretDigest coins{};
  fill_random(coins);
  const std::size_t size = message.size();
  message.resize(size + kSignatureBytes);
  kernels::mlwe::reference::mldsa::sign(key.impl().expanded, Bytes(message).first(size),
                                        as_bytes(context), coins,
                                        std::span(message).last(kSignatureBytes));
}

bool is_signed_by(const VerifyingKey& key, std::string_view context, Bytes whole) {
  return whole.size() >= kSignatureBytes &&
         kernels::mlwe::reference::mldsa::verify(key.impl().payload,
                                                 whole.first(whole.size() - kSignatureBytes),
                                                 as_bytes(context), whole.last(kSignatureBytes));
}

}  // namespace host

VerifyingKey VerifyingKey::parse(std::string_view text) {
  if (host::puf::is_pem(text)) return host::verifying_key_of(host::puf::mldsa_public_key_in(text));
  return host::verifying_key_of(
      host::read_key_text(text, host::KeyKind::Public, host::KeyUse::Signing).payload);
}

VerifyingKey VerifyingKey::load(const std::filesystem::path& path) {
  return host::load_key_file(path, parse);
}

std::string VerifyingKey::fingerprint() const { return impl_->fingerprint(); }

std::string VerifyingKey::text() const { return impl_->text(); }

SigningKey SigningKey::generate() { return host::signing_key_of(host::fresh_seed()); }

SigningKey SigningKey::parse(std::string_view text, const PassphraseSource& passphrase) {
  if (host::puf::is_pem(text)) return host::signing_key_of(host::puf::mldsa_seed_in(text));
  return host::signing_key_of(
      host::read_key_text(text, host::KeyKind::Secret, host::KeyUse::Signing, passphrase).payload);
}

SigningKey SigningKey::load(const std::filesystem::path& path, const PassphraseSource& passphrase) {
  return host::load_key_file(path, [&](std::string_view text) { return parse(text, passphrase); });
}

SigningKey SigningKey::with_certificate(const std::filesystem::path& path) const {
  auto certified = std::make_shared<Impl>(*impl_);
  host::load_key_file(path, [&](std::string_view text) {
    const host::Bytes bytes = host::as_bytes(text);
    if (host::parse_certificate(bytes).key.impl().digest != public_key().impl().digest) {
      throw Error("this certificate is another key's");
    }
    certified->certificate.assign(bytes.begin(), bytes.end());
  });
  return SigningKey(std::move(certified));
}

const VerifyingKey& SigningKey::public_key() const { return impl_->public_key; }

void SigningKey::save(const std::filesystem::path& secret_path,
                      const std::filesystem::path& public_path,
                      const std::optional<Passphrase>& passphrase) const {
  public_key().impl().save(impl_->seed, secret_path, public_path, passphrase);
}

bool is_signing_key_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) &&
         host::load_key_file(path, [](std::string_view text) {
           return host::scheme_in_title(text) == kSigningScheme;
         });
}

}  // namespace faceveil
