#include "host/keys/keys.hpp"

#include <fmt/format.h>

#include "faceveil/error.hpp"
#include "host/keys/key_file.hpp"
#include "host/keys/key_text.hpp"
#include "host/keys/newhope_keys.hpp"
#include "host/keys/xwing.hpp"

namespace faceveil {
namespace host {

std::optional<Scheme> scheme_numbered(std::uint8_t number) {
  for (const Scheme scheme : kSchemes) {
    if (static_cast<std::uint8_t>(scheme) == number) return scheme;
  }
  return std::nullopt;
}

std::vector<PublicKey> distinct_recipients(std::span<const PublicKey> recipients) {
  if (recipients.empty()) throw UsageError("a recording needs a recipient's public key");
  const Scheme scheme = recipients.front().scheme();
  std::vector<PublicKey> distinct;
  for (const PublicKey& key : recipients) {
    if (key.scheme() != scheme) {
      throw UsageError(fmt::format(
          "the recipients mix {} and {} keys; for several recipients, all need mlkem768 keys",
          name(scheme), name(key.scheme())));
    }
    const auto is_same = [&](const PublicKey& seen) {
      return seen.impl().digest == key.impl().digest;
    };
    if (std::ranges::none_of(distinct, is_same)) distinct.push_back(key);
    if (distinct.size() > kMaxRecipients) {
      throw UsageError(fmt::format("a recording can have at most {} recipients", kMaxRecipients));
    }
  }
  if (distinct.size() > 1 && is_newhope(scheme)) {
    throw UsageError(fmt::format(
        "a {} recording has one recipient; for several, all need keys made with `scheme` mlkem768",
        name(scheme)));
  }
  return distinct;
}

}  // namespace host

namespace {

using host::Bytes;
using host::KeyKind;

std::shared_ptr<const PublicKey::Impl> make_public(Scheme scheme, Bytes payload) {
  PublicKey::Impl key = {{host::KeyUse::Video, name(scheme), payload}, scheme};
  if (host::is_newhope(scheme)) {
    key.key = host::read_newhope_public(scheme, payload);
  } else {
    host::xwing::check_public_key(payload);
  }
  return std::make_shared<const PublicKey::Impl>(std::move(key));
}

}  // namespace

std::string_view name(Scheme scheme) {
  return scheme == Scheme::MlKem768 ? "mlkem768" : host::params(scheme).name;
}

void check_recipients(std::span<const PublicKey> recipients) {
  host::distinct_recipients(recipients);
}

PublicKey PublicKey::parse(std::string_view text) {
  const host::KeyText key = host::read_key_text(text, KeyKind::Public, host::KeyUse::Video);
  return PublicKey(make_public(host::scheme_of(key, kSchemes, "recordings"), key.payload));
}

PublicKey PublicKey::load(const std::filesystem::path& path) {
  return host::load_key_file(path, parse);
}

Scheme PublicKey::scheme() const { return impl_->scheme; }

std::string PublicKey::fingerprint() const { return impl_->fingerprint(); }

std::string PublicKey::text() const { return impl_->text(); }

SecretKey::SecretKey(Scheme scheme, std::span<const std::uint8_t> seed) {
  const auto adopt = [&](kernels::newhope::Key key, Bytes public_bytes) {
    impl_ = std::make_shared<const Impl>(
        Impl{.seed = {seed.begin(), seed.end()},
             .key = std::move(key),
             .public_key = PublicKey(make_public(scheme, public_bytes))});
  };
  if (scheme == Scheme::MlKem768) {
    adopt({}, host::xwing::SecretKey(seed.first<host::kKeySeedBytes>()).public_key());
  } else {
    host::NewHopePair pair = host::derive_newhope_pair(scheme, seed);
    adopt(std::move(pair.key), pair.public_bytes);
  }
}

SecretKey SecretKey::generate(Scheme scheme) { return {scheme, host::fresh_seed()}; }

SecretKey SecretKey::parse(std::string_view text, const PassphraseSource& passphrase) {
  const host::KeyText key =
      host::read_key_text(text, KeyKind::Secret, host::KeyUse::Video, passphrase);
  return {host::scheme_of(key, kSchemes, "recordings"), key.payload};
}

SecretKey SecretKey::load(const std::filesystem::path& path, const PassphraseSource& passphrase) {
  return host::load_key_file(path, [&](std::string_view text) { return parse(text, passphrase); });
}

const PublicKey& SecretKey::public_key() const { return impl_->public_key; }

void SecretKey::save(const std::filesystem::path& secret_path,
                     const std::filesystem::path& public_path,
                     const std::optional<Passphrase>& passphrase) const {
  public_key().impl().save(impl_->seed, secret_path, public_path, passphrase);
}

}  // namespace faceveil
