#include "host/puf/pem.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/base/sha256.hpp"

namespace faceveil::host::puf {
namespace {

enum Tag : std::uint8_t {
  kInteger = 0x02,
  kBitString = 0x03,
  kOctetString = 0x04,
  kObjectIdentifier = 0x06,
  kSequence = 0x30,
  kSeedChoice = 0x80,
};
constexpr std::uint8_t kZero[] = {0};

// No value here has from 128 to 255 bytes, which would take a third form of length.
SecretString der(Tag tag, std::initializer_list<Bytes> parts) {
  std::size_t size = 0;
  for (const Bytes part : parts) size += part.size();
  SecretString value = {tag};
  if (size >= 128) {
    value.push_back(0x82);
    value.push_back(size >> 8);
  }
  value.push_back(size & 0xff);
  for (const Bytes part : parts) value.insert(value.end(), part.begin(), part.end());
  return value;
}

// 2.16.840.1.101.3.4, and then 3.17 or 4.2.
SecretString algorithm(DeviceScheme scheme) {
  constexpr std::uint8_t kNist[] = {0x60, 0x86, 0x48, 0x01, 0x65, 0x03, 0x04};
  constexpr std::uint8_t kMlDsa44[] = {3, 17}, kMlKem768[] = {4, 2};
  const Bytes arc = scheme == DeviceScheme::MlDsa44 ? kMlDsa44 : kMlKem768;
  return der(kSequence, {der(kObjectIdentifier, {kNist, arc})});
}

SecretString public_body(DeviceScheme scheme, Bytes key) {
  if (scheme == DeviceScheme::LightSaber) return {key.begin(), key.end()};
  return der(kSequence, {algorithm(scheme), der(kBitString, {kZero, key})});
}

SecretString private_body(DeviceScheme scheme, Bytes key) {
  if (scheme == DeviceScheme::LightSaber) return {key.begin(), key.end()};
  return der(kSequence, {der(kInteger, {kZero}), algorithm(scheme),
                         der(kOctetString, {der(kSeedChoice, {key})})});
}

// By masks: OpenSSL's table would be indexed by the secret.
char base64_digit(int x) {
  const auto from = [x](int first, int step) { return ((first - 1 - x) >> 31) & step; };
  return static_cast<char>('A' + x + from(26, 'a' - 'Z' - 1) + from(52, '0' - 'z' - 1) +
                           from(62, '+' - '9' - 1) + from(63, '/' - '+' - 1));
}

kernels::SecretVector<char> armour(DeviceScheme scheme, std::string_view kind, Bytes body) {
  const auto line = [&](std::string_view edge) {
    return fmt::format("-----{} {}{} KEY-----\n", edge,
                       scheme == DeviceScheme::LightSaber ? "LIGHTSABER ROUND 3 " : "", kind);
  };
  const std::string begin = line("BEGIN"), end = line("END");
  kernels::SecretVector<char> text(begin.begin(), begin.end());
  for (std::size_t at = 0; at < body.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(3, body.size() - at);
    int group = 0;
    for (std::size_t i = 0; i < count; ++i) group |= body[at + i] << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) {
      text.push_back(i > count ? '=' : base64_digit(group >> (18 - 6 * i) & 63));
    }
    if ((at + 3) % 48 == 0 || at + 3 >= body.size()) text.push_back('\n');
  }
  text.insert(text.end(), end.begin(), end.end());
  return text;
}

// -1 for what is no digit. By masks, likewise.
int base64_value(int c) {
  const auto in = [c](int low, int high, int first) {
    return (~((c - low) | (high - c)) >> 31) & (c - low + first + 1);
  };
  return in('A', 'Z', 0) + in('a', 'z', 26) + in('0', '9', 52) + in('+', '+', 62) +
         in('/', '/', 63) - 1;
}

constexpr std::string_view kBegin = "-----BEGIN ";

// Empty unless the first block is whole, and has such a label.
SecretString body_of(std::string_view text, std::string_view label) {
  text.remove_prefix(std::min(text.find(kBegin), text.size()));
  const std::size_t start = text.find_first_of("\r\n");
  if (start == std::string_view::npos ||
      text.substr(0, start).find(label) == std::string_view::npos)
    return {};
  SecretString body;
  std::uint32_t pending = 0;
  for (int held = 0; const unsigned char c : text.substr(start)) {
    const int value = base64_value(c);
    int is_digit = ~value >> 31;
    kernels::declassify(&is_digit, sizeof is_digit);  // where the digits stand is the same for all
    if (is_digit != 0) {
      pending = pending << 6 | value;
      held += 6;
      if (held >= 8) body.push_back(pending >> (held -= 8));
    } else if (c != '=' && std::isspace(c) == 0) {
      return c == '-' ? body : SecretString();
    }
  }
  return {};
}

SecretString public_body_in(std::string_view text) {
  if (text.find("PRIVATE KEY-----") != std::string_view::npos) {
    throw Error("this is a private key, where the public one is needed");
  }
  if (text.find(kBegin) != text.rfind(kBegin)) {
    throw Error("this holds several PEM blocks; give one key at a time");
  }
  SecretString body = body_of(text, "PUBLIC KEY-----");
  if (!body.empty()) return body;
  throw Error(
      "this is not a public key in PEM form, as 'faceveil-puf certify -o' writes in plain ASCII "
      "text");
}

}  // namespace

std::string public_pem(DeviceScheme scheme, Bytes public_key) {
  const auto text = armour(scheme, "PUBLIC", public_body(scheme, public_key));
  return {text.begin(), text.end()};
}

kernels::SecretVector<char> private_pem(DeviceScheme scheme, Bytes private_key) {
  return armour(scheme, "PRIVATE", private_body(scheme, private_key));
}

std::string fingerprint(DeviceScheme scheme, Bytes public_key) {
  return sha256(as_text(public_body(scheme, public_key)));
}

std::string fingerprint_of_pem(std::string_view text) {
  return sha256(as_text(public_body_in(text)));
}

bool is_pem(std::string_view text) {
  // A secret's digits are not looked at.
  for (std::size_t at = 0; at < text.size(); at = std::min(text.find('\n', at), text.size()) + 1) {
    const std::string_view line = text.substr(at);
    if (line.starts_with("faceveil ")) return false;
    if (without_byte_order_mark(line).starts_with(kBegin)) return true;
  }
  return false;
}

ByteString mldsa_public_key_in(std::string_view text) {
  const SecretString body = public_body_in(text);
  const Bytes key =
      Bytes(body).last(std::min(body.size(), public_key_bytes(DeviceScheme::MlDsa44)));
  if (body == public_body(DeviceScheme::MlDsa44, key)) return {key.begin(), key.end()};
  throw Error("this public key is not for ML-DSA-44");
}

SecretString mldsa_seed_in(std::string_view text) {
  constexpr std::size_t kSeed = 32, kExpanded = 2560;
  const SecretString body = body_of(text, "PRIVATE KEY-----");
  if (body.empty()) throw Error("this is not a whole private key in PEM form");
  // The seed alone, or before the expanded key, as OpenSSL writes it.
  const bool has_both = body.size() >= kSeed + 4 + kExpanded;
  const Bytes tail =
      Bytes(body).last(has_both ? kSeed + 4 + kExpanded : std::min(body.size(), kSeed));
  const Bytes seed = tail.first(std::min(tail.size(), kSeed));
  const SecretString again =
      has_both
          ? der(kSequence,
                {der(kInteger, {kZero}), algorithm(DeviceScheme::MlDsa44),
                 der(kOctetString, {der(kSequence, {der(kOctetString, {seed}),
                                                    der(kOctetString, {tail.last(kExpanded)})})})})
          : private_body(DeviceScheme::MlDsa44, seed);
  if (again.size() == body.size() && same(again, body)) return {seed.begin(), seed.end()};
  throw Error("this private key is not for ML-DSA-44, is encrypted, or lacks its seed");
}

}  // namespace faceveil::host::puf
