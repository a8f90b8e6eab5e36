// Keys as typed, checksummed text, whatever their scheme: here a scheme is only its name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "faceveil/passphrase.hpp"
#include "host/base/hashing.hpp"

namespace faceveil::host {

// The values enter the checksum. A locked key is a secret one under a passphrase.
enum class KeyKind : std::uint8_t { Public = 0, Secret = 1, Locked = 2 };

enum class KeyUse { Video, Gallery, Signing };

struct KeyText {
  KeyKind kind;
  std::string scheme;  // at most kMaxSchemeName characters
  kernels::SecretVector<std::uint8_t> payload;
};

// A passphrase, which only a secret key takes, locks it.
kernels::SecretVector<char> write_key_text(const KeyText& key, std::string_view comment,
                                           const std::optional<Passphrase>& passphrase = {});

// Ignores letter case, white space and anything above the line that names the key. Throws Error,
// quoting nothing of the key, unless the text is an intact key of that kind, in a scheme of that
// use. Where `kind` is Secret a locked key is unlocked, and a wrong passphrase throws Refused.
KeyText read_key_text(std::string_view text, KeyKind kind, KeyUse use,
                      const PassphraseSource& passphrase = {});

// In lower case; empty if no line names a key.
std::string scheme_in_title(std::string_view text);

// Whether some line names a key, of any kind, version or scheme, or starts one in PEM form.
bool has_key_title(std::string_view text);

}  // namespace faceveil::host
