#include "host/keys/key_core.hpp"

#include <fmt/ranges.h>

#include "host/keys/key_file.hpp"

namespace faceveil::host {

namespace {

// Of the public key and of the secret one, for each use.
constexpr std::pair<const char*, const char*> kPowers[] = {
    {"hide faces", "restore the faces"},
    {"encrypt templates", "read the gallery"},
    {"check signatures", "sign as its owner"}};

}  // namespace

PublicKeyCore::PublicKeyCore(KeyUse for_use, std::string_view scheme, Bytes bytes)
    : use(for_use),
      scheme_name(scheme),
      payload(bytes.begin(), bytes.end()),
      digest(hash<Digest>({kPublicKeyDomain, padded<kMaxSchemeName>(scheme), bytes})) {}

std::string PublicKeyCore::fingerprint() const { return fingerprint_of(digest); }

std::string PublicKeyCore::text() const {
  const auto text =
      write_key_text({KeyKind::Public, std::string(scheme_name), {payload.begin(), payload.end()}},
                     fmt::format("Key {}. This file can only {}, and may be shared.", fingerprint(),
                                 kPowers[static_cast<int>(use)].first));
  return {text.begin(), text.end()};
}

void PublicKeyCore::save(const KeySeed& seed, const std::filesystem::path& secret_path,
                         const std::filesystem::path& public_path,
                         const std::optional<Passphrase>& passphrase) const {
  const auto secret = write_key_text(
      {KeyKind::Secret, std::string(scheme_name), seed},
      fmt::format("Key {}. Whoever has this file{} can {}: keep it private.", fingerprint(),
                  passphrase ? " and its passphrase" : "", kPowers[static_cast<int>(use)].second),
      passphrase);
  write_key_files(secret_path, secret, public_path, text());
}

std::string fingerprint_of(const Digest& digest) {
  return fmt::format("{:02x}", fmt::join(Bytes(digest).first(8), ""));
}

KeySeed fresh_seed() {
  KeySeed seed(kKeySeedBytes);
  fill_random(seed);
  return seed;
}

}  // namespace faceveil::host
