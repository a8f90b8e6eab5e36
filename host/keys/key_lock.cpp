#include "host/keys/key_lock.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <limits>

#include "faceveil/error.hpp"
#include "host/base/gcm.hpp"

namespace faceveil {

Passphrase::Passphrase(std::string_view text) : text_(text.begin(), text.end()) {
  if (text.empty()) throw UsageError("a passphrase cannot be empty");
}

Passphrase::~Passphrase() { kernels::wipe(text_.data(), text_.size()); }

namespace host {
namespace {

constexpr std::size_t kSaltBytes = 16;
constexpr std::size_t kSettingsBytes = 1 + kSaltBytes;

// The salt is fresh for each file, and so is this key.
SecretDigest stretch(const Passphrase& passphrase, std::string_view scheme, Bytes settings) {
  const auto salt = hash<Digest>({kLockDomain, padded<kMaxSchemeName>(scheme), settings});
  SecretDigest key{};
  if (EVP_PBE_scrypt(passphrase.text().data(), passphrase.text().size(), salt.data(), salt.size(),
                     std::uint64_t{1} << settings[0], 8, 1,
                     std::numeric_limits<std::uint64_t>::max(), key.data(), key.size()) != 1) {
    throw Error(fmt::format("the passphrase needs {} MiB of free memory", 1 << settings[0] >> 10));
  }
  return key;
}

}  // namespace

kernels::SecretVector<std::uint8_t> lock_key(std::string_view scheme, Bytes secret,
                                             const Passphrase& passphrase, std::uint8_t cost) {
  kernels::SecretVector<std::uint8_t> locked(kSettingsBytes + secret.size() + kTagBytes);
  const std::span all(locked);
  all[0] = cost;
  fill_random(all.subspan(1, kSaltBytes));
  gcm_seal(stretch(passphrase, scheme, all.first(kSettingsBytes)), secret,
           all.subspan(kSettingsBytes));
  return locked;
}

kernels::SecretVector<std::uint8_t> unlock_key(std::string_view scheme, Bytes locked,
                                               const PassphraseSource& source) {
  if (locked.size() <= kSettingsBytes + kTagBytes) throw Error("the locked key is too short");
  if (locked[0] < 1 || locked[0] > kMaxLockCost) {
    throw Error(fmt::format("the key is locked at cost {}, and this version opens costs 1 to {}",
                            locked[0], kMaxLockCost));
  }
  if (!source) throw Error("the key is locked, and no passphrase was given");
  kernels::SecretVector<std::uint8_t> secret(locked.size() - kSettingsBytes - kTagBytes);
  if (!gcm_open(stretch(source(), scheme, locked.first(kSettingsBytes)),
                locked.subspan(kSettingsBytes), secret)) {
    throw Refused("wrong passphrase; the key file itself is intact");
  }
  return secret;
}

}  // namespace host
}  // namespace faceveil
