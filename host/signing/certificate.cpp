#include "host/signing/certificate.hpp"

#include "host/base/fields.hpp"

namespace faceveil::host {
namespace {

constexpr std::uint32_t kAuthorityFileVersion = 1;
constexpr auto kCertificateMagic = padded<8>("FVCERTIF"), kRevocationsMagic = padded<8>("FVREVOKE");

struct AuthorityFields {
  std::array<std::uint8_t, 8> magic;
  std::uint32_t version, count;  // of the name's bytes, or of the keys
  std::int64_t serial, time;
  Digest authority;
};

static_assert(sizeof(AuthorityFields) == 64);

std::vector<std::uint8_t> authority_file(const SigningKey& authority, AuthorityFields fields,
                                         std::initializer_list<Bytes> contents,
                                         std::string_view context) {
  fields.version = kAuthorityFileVersion;
  fields.authority = authority.public_key().impl().digest;
  std::vector<std::uint8_t> bytes;
  append(bytes, {bytes_of(fields)});
  append(bytes, contents);
  append_signature(authority, context, bytes);
  return bytes;
}

AuthorityFields take_authority_fields(Bytes& rest, const std::array<std::uint8_t, 8>& magic,
                                      std::size_t fixed_bytes, std::size_t each_bytes,
                                      std::string_view what) {
  if (rest.size() >= sizeof(AuthorityFields)) {
    const auto fields = take_fields<AuthorityFields>(rest);
    if (fields.magic == magic && fields.version == kAuthorityFileVersion &&
        rest.size() == fixed_bytes + fields.count * each_bytes + kSignatureBytes) {
      return fields;
    }
  }
  throw Error(fmt::format("this is not a whole {}, as 'faceveil-puf export' writes", what));
}

}  // namespace

std::vector<std::uint8_t> write_certificate(const SigningKey& authority,
                                            const Certificate& certificate) {
  return authority_file(authority,
                        {.magic = kCertificateMagic,
                         .count = static_cast<std::uint32_t>(certificate.device.size()),
                         .serial = certificate.serial,
                         .time = certificate.certified.time_since_epoch().count()},
                        {certificate.key.impl().payload, as_bytes(certificate.device)},
                        kCertificateContext);
}

std::vector<std::uint8_t> write_revocations(const SigningKey& authority, const Revocations& list) {
  std::vector<std::uint8_t> keys;
  for (const Digest& key : list.keys) append(keys, {key});
  return authority_file(authority,
                        {.magic = kRevocationsMagic,
                         .count = static_cast<std::uint32_t>(list.keys.size()),
                         .time = list.issued.time_since_epoch().count()},
                        {keys}, kRevocationsContext);
}

Certificate parse_certificate(Bytes bytes) {
  const AuthorityFields fields =
      take_authority_fields(bytes, kCertificateMagic, kVerifyingKeyBytes, 1, "certificate");
  if (fields.count == 0 || fields.count > kMaxDeviceNameBytes)
    throw Error("the certificate's name is empty or too long");
  const VerifyingKey key = verifying_key_of(take_bytes(bytes, kVerifyingKeyBytes));
  return {key, std::string(as_text(bytes.first(fields.count))), fields.serial,
          std::chrono::sys_seconds(std::chrono::seconds(fields.time)), fields.authority};
}

Revocations parse_revocations(Bytes bytes) {
  const AuthorityFields fields =
      take_authority_fields(bytes, kRevocationsMagic, 0, sizeof(Digest), "list of revocations");
  Revocations list{std::vector<Digest>(fields.count),
                   std::chrono::sys_seconds(std::chrono::seconds(fields.time)), fields.authority};
  for (Digest& key : list.keys) key = take_fields<Digest>(bytes);
  return list;
}

}  // namespace faceveil::host
