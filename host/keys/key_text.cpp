#include "host/keys/key_text.hpp"

#include <fmt/format.h>

#include <cctype>
#include <iterator>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "faceveil/gallery_keys.hpp"
#include "faceveil/keys.hpp"
#include "faceveil/signing.hpp"
#include "host/keys/key_lock.hpp"

namespace faceveil::host {
namespace {

using Checksum = std::array<std::uint8_t, 8>;
constexpr int kKeyTextVersion = 1;
constexpr std::size_t kBytesPerLine = 32;

std::string_view name(KeyKind kind) {
  constexpr std::string_view kNames[] = {"public", "secret", "locked"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view program(KeyUse use) {
  return use == KeyUse::Gallery ? "faceveil-match" : "faceveil";
}

void require_use(std::string_view scheme, KeyUse use) {
  if (use == KeyUse::Signing || scheme == kSigningScheme) {
    if (use == KeyUse::Signing && scheme == kSigningScheme) return;
    throw Error(use == KeyUse::Signing
                    ? "this key is for encrypting; `faceveil keygen` with `scheme` mldsa44 makes "
                      "one that signs"
                    : "this mldsa44 key is for signing, and cannot encrypt or decrypt");
  }
  const auto is_it = [&](auto known) { return faceveil::name(known) == scheme; };
  const bool video = std::ranges::any_of(kSchemes, is_it);
  if (!video && std::ranges::none_of(kGallerySchemes, is_it)) {
    throw Error("the key's scheme is unknown; it may come from a later faceveil");
  }
  const KeyUse its_use = video ? KeyUse::Video : KeyUse::Gallery;
  if (its_use == use) return;
  throw Error(
      fmt::format("this {} key is for {}, with the program `{}`; `{} keygen` makes one for {}",
                  scheme, video ? "recordings" : "galleries", program(its_use), program(use),
                  video ? "galleries" : "recordings"));
}

Checksum checksum(KeyKind kind, std::string_view scheme, Bytes payload) {
  return hash<Checksum>({kChecksumDomain, bytes_of(kind), padded<kMaxSchemeName>(scheme), payload});
}

// The digits are secret, so they are converted by masks: a library's tables would be indexed by
// them.

// All ones if low <= x <= high, else 0.
int within(int x, int low, int high) { return ~((x - low) | (high - x)) >> 31; }

char to_digit(int nibble) {
  return static_cast<char>('0' + nibble + (within(nibble, 10, 15) & ('a' - '0' - 10)));
}

kernels::SecretVector<std::uint8_t> read_digits(std::string_view text, int line) {
  kernels::SecretVector<std::uint8_t> bytes;
  std::size_t digits = 0;
  for (const unsigned char c : text) {
    const int decimal = within(c, '0', '9'), letter = within(c | 0x20, 'a', 'f');
    int is_digit = decimal | letter;
    kernels::declassify(&is_digit, sizeof is_digit);  // where the digits stand is the same for all
    if (is_digit != 0) {
      if (digits++ % 2 == 0) bytes.push_back(0);
      bytes.back() = bytes.back() << 4 | (decimal & (c - '0')) | (letter & ((c | 0x20) - 'a' + 10));
    } else if (c == '\n') {
      ++line;
    } else if (std::isspace(c) == 0) {
      throw Error(fmt::format(
          "line {} has something other than hexadecimal digits; a file holds one key and nothing "
          "after it",
          line));
    }
  }
  if (digits % 2 != 0) bytes.clear();  // a digit is missing or extra, which the caller reports
  return bytes;
}

bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }
char lower(char c) { return static_cast<char>(std::tolower(static_cast<unsigned char>(c))); }

// Views, not copies: in a damaged file, the line may hold the secret's digits.
std::string_view take_word(std::string_view& line) {
  const auto start = std::ranges::find_if_not(line, is_space);
  const auto end = std::find_if(start, line.end(), is_space);
  line = {end, line.end()};
  return {start, end};
}

bool is(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, lower);
}

// "faceveil KIND key vVERSION SCHEME"
struct Title {
  KeyKind kind;
  std::string_view version, scheme, excess;
};

std::optional<Title> as_title(std::string_view line) {
  line = without_byte_order_mark(line);
  const std::string_view product = take_word(line), kind = take_word(line), noun = take_word(line),
                         version = take_word(line), scheme = take_word(line);
  if (!is(product, "faceveil") || !is(noun, "key") || version.size() < 2 ||
      lower(version[0]) != 'v' || within(version[1], '0', '9') == 0) {
    return std::nullopt;
  }
  for (const KeyKind known : {KeyKind::Public, KeyKind::Secret, KeyKind::Locked}) {
    if (is(kind, name(known))) return Title{known, version.substr(1), scheme, take_word(line)};
  }
  return std::nullopt;
}

std::string_view take_line(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text = {end == text.end() ? end : end + 1, text.end()};
  return line;
}

// Leaves in `text` what follows the title.
Title take_title(std::string_view& text, KeyKind kind, KeyUse use) {
  while (!text.empty()) {
    if (text.starts_with("-----BEGIN ")) {
      throw Error(
          fmt::format("this is a PEM file, where a key from `{} keygen` is needed", program(use)));
    }
    const std::optional<Title> title = as_title(take_line(text));
    if (!title) continue;
    if (title->version != std::to_string(kKeyTextVersion)) {
      throw Error("the key's format is not one that this version reads; update faceveil");
    }
    if (title->scheme.empty() || title->scheme.size() > kMaxSchemeName || !title->excess.empty()) {
      throw Error(
          "the line that names the key is damaged; the digits belong on the lines below it");
    }
    return *title;
  }
  throw Error(
      fmt::format("this is not a faceveil {} key, as `{} keygen` writes in plain ASCII text",
                  name(kind), program(use)));
}

}  // namespace

kernels::SecretVector<char> write_key_text(const KeyText& key, std::string_view comment,
                                           const std::optional<Passphrase>& passphrase) {
  if (passphrase) {
    if (key.kind != KeyKind::Secret) throw UsageError("only a secret key can be locked");
    return write_key_text(
        {KeyKind::Locked, key.scheme, lock_key(key.scheme, key.payload, *passphrase)}, comment);
  }
  const std::string title = fmt::format("# {}\nfaceveil {} key v{} {}", comment, name(key.kind),
                                        kKeyTextVersion, key.scheme);
  kernels::SecretVector<char> text(title.begin(), title.end());
  std::size_t written = 0;
  const auto append = [&](Bytes bytes) {
    for (const std::uint8_t byte : bytes) {
      if (written++ % kBytesPerLine == 0) text.push_back('\n');
      text.push_back(to_digit(byte >> 4));
      text.push_back(to_digit(byte & 15));
    }
  };
  append(key.payload);
  append(checksum(key.kind, key.scheme, key.payload));
  text.push_back('\n');
  return text;
}

KeyText read_key_text(std::string_view text, KeyKind kind, KeyUse use,
                      const PassphraseSource& passphrase) {
  text = without_byte_order_mark(text);
  const std::string_view whole = text;
  const Title title = take_title(text, kind, use);
  KeyText key{.kind = kind};
  std::ranges::transform(title.scheme, std::back_inserter(key.scheme), lower);

  const auto lines_above = std::ranges::count(whole.substr(0, whole.size() - text.size()), '\n');
  key.payload = read_digits(text, 1 + static_cast<int>(lines_above));
  const Bytes all = key.payload;
  const std::size_t size = all.size() - std::min(all.size(), sizeof(Checksum));
  if (size == 0 || !same(checksum(title.kind, key.scheme, all.first(size)), all.subspan(size))) {
    throw Error("the key is damaged or incomplete, for its checksum is wrong; copy it again");
  }
  key.payload.resize(size);

  require_use(key.scheme, use);
  const KeyKind found = title.kind == KeyKind::Locked ? KeyKind::Secret : title.kind;
  if (found != kind) {
    throw Error(fmt::format("this is a {} key, where the {} one (NAME.{}) is needed", name(found),
                            name(kind), kind == KeyKind::Secret ? "key" : "pub"));
  }
  if (title.kind == KeyKind::Locked) key.payload = unlock_key(key.scheme, key.payload, passphrase);
  return key;
}

std::string scheme_in_title(std::string_view text) {
  std::string scheme;
  while (!text.empty() && scheme.empty()) {
    if (const std::optional<Title> title = as_title(take_line(text))) {
      std::ranges::transform(title->scheme.substr(0, kMaxSchemeName), std::back_inserter(scheme),
                             lower);
    }
  }
  return scheme;
}

bool has_key_title(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (as_title(line) || (line.starts_with("-----BEGIN ") && line.ends_with(" KEY-----"))) {
      return true;
    }
  }
  return false;
}

}  // namespace faceveil::host
