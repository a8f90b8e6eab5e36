#include "host/puf/pem.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "faceveil/error.hpp"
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

std::string sha256_text(Bytes bytes) {
  return sha256({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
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
  return sha256_text(public_body(scheme, public_key));
}

std::string fingerprint_of_pem(std::string_view text) {
  constexpr std::string_view kBegin = "-----BEGIN ";
  if (text.find("PRIVATE KEY-----") != std::string_view::npos) {
    throw Error("this is a private key, where the public one is needed");
  }
  if (text.find(kBegin) != text.rfind(kBegin)) {
    throw Error("this holds several PEM blocks; give one key at a time");
  }
  const std::unique_ptr<BIO, int (*)(BIO*)> input(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  char *label = nullptr, *header = nullptr;
  std::uint8_t* body = nullptr;
  long size = 0;
  const bool read = PEM_read_bio(input.get(), &label, &header, &body, &size) == 1;
  const auto release = [](void* memory) { OPENSSL_free(memory); };
  const std::unique_ptr<void, decltype(release)> owners[] = {
      {label, release}, {header, release}, {body, release}};
  ERR_clear_error();
  if (!read || !std::string_view(label).ends_with("PUBLIC KEY")) {
    throw Error(
        "this is not a public key in PEM form, as 'faceveil-puf certify -o' writes in plain ASCII "
        "text");
  }
  return sha256_text({body, static_cast<std::size_t>(size)});
}

}  // namespace faceveil::host::puf
