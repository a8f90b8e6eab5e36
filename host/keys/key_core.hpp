// What all key pairs share, whatever they are for: a name, a digest, a seed, and their files.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <span>

#include "faceveil/error.hpp"
#include "host/keys/key_text.hpp"

namespace faceveil::host {

inline constexpr std::size_t kKeySeedBytes = 32;
using KeySeed = kernels::SecretVector<std::uint8_t>;  // all that a secret key's file holds

struct PublicKeyCore {
  PublicKeyCore(KeyUse for_use, std::string_view scheme, Bytes bytes);

  std::string fingerprint() const;
  std::string text() const;
  // Writes both files of the pair.
  void save(const KeySeed& seed, const std::filesystem::path& secret_path,
            const std::filesystem::path& public_path,
            const std::optional<Passphrase>& passphrase) const;

  KeyUse use;
  std::string_view scheme_name;
  std::vector<std::uint8_t> payload;  // as in its file
  Digest digest;                      // of the scheme's name and the payload
};

std::string fingerprint_of(const Digest& digest);
KeySeed fresh_seed();

// Which of `schemes` a key's text names. Throws Error for another, or a seed of the wrong length.
template <class Scheme, std::size_t N>
Scheme scheme_of(const KeyText& key, const Scheme (&schemes)[N], std::string_view users) {
  for (const Scheme scheme : schemes) {
    if (name(scheme) != key.scheme) continue;
    if (key.kind == KeyKind::Public || key.payload.size() == kKeySeedBytes) return scheme;
    throw Error("the key has the wrong length for its scheme");
  }
  throw Error(
      fmt::format("the key is for a scheme that {} do not use, or from a later faceveil", users));
}

}  // namespace faceveil::host
