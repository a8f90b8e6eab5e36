#include "host/signing/signed_message.hpp"

#include "faceveil/files.hpp"
#include "faceveil/printable.hpp"
#include "host/base/fields.hpp"
#include "host/keys/key_file.hpp"

namespace faceveil {
namespace {

const VerifyingKey* trusted_key(const Trust::Impl& trust, const host::Digest& digest) {
  const auto found = std::ranges::find(trust.keys, digest,
                                       [](const VerifyingKey& key) { return key.impl().digest; });
  return found == trust.keys.end() ? nullptr : &*found;
}

// Returns the key that it certifies.
VerifyingKey accept_certificate(const Trust::Impl& trust, host::Bytes bytes,
                                const host::Digest& subject, Signer& signer) {
  const host::Certificate certificate = [&] {
    try {
      return host::parse_certificate(bytes);
    } catch (const Error&) {
      throw Refused("its signer's certificate has been altered");
    }
  }();
  const VerifyingKey* authority = trusted_key(trust, certificate.authority);
  if (authority == nullptr) {
    throw Refused(fmt::format(
        "its signature names the key {} and the authority {}, and neither is a `signer`",
        signer.fingerprint, host::fingerprint_of(certificate.authority)));
  }
  if (certificate.key.impl().digest != subject ||
      !host::is_signed_by(*authority, host::kCertificateContext, bytes)) {
    throw Refused("its signer's certificate has been altered");
  }
  signer.device = printable(certificate.device);
  signer.authority = authority->fingerprint();
  for (const host::Revocations& list : trust.revocations) {
    if (list.authority == certificate.authority)
      signer.unrevoked_at = std::max(signer.unrevoked_at, std::optional(list.issued));
  }
  return certificate.key;
}

}  // namespace

Trust::Trust(std::vector<VerifyingKey> keys, const std::vector<std::filesystem::path>& revocations,
             const std::vector<std::filesystem::path>& certificates) {
  if (keys.empty()) throw UsageError("checking a signature takes a `signer`");
  const auto made = std::make_shared<Impl>(Impl{std::move(keys)});
  for (const std::filesystem::path& path : revocations) {
    const std::string file = read_input(path);
    try {
      made->revocations.push_back(host::parse_revocations(host::as_bytes(file)));
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", path.string(), error.what()));
    }
    const VerifyingKey* authority = trusted_key(*made, made->revocations.back().authority);
    if (authority == nullptr ||
        !host::is_signed_by(*authority, host::kRevocationsContext, host::as_bytes(file))) {
      throw Refused(path.string() +
                    ": this list has been altered, or its authority is no `signer`");
    }
  }
  for (const std::filesystem::path& path : certificates) {
    host::load_key_file(path, [&](std::string_view file) {
      made->certificates.emplace(host::parse_certificate(host::as_bytes(file)).key.impl().digest,
                                 file);
    });
  }
  impl_ = made;
}

namespace host {

SignedMessage::SignedMessage(Bytes bytes) try : whole(bytes) {
  signer = take_fields<Digest>(bytes);
  certificate = take_bytes(bytes, take_fields<std::uint32_t>(bytes));
  body = take_bytes(bytes, bytes.size() - kSignatureBytes);
} catch (const Error&) {
  throw Refused("a signature has been altered or cut short");
}

std::vector<std::uint8_t> sign_message(const SigningKey& key, std::string_view context, Bytes body,
                                       bool with_certificate) {
  const Bytes certificate = with_certificate ? key.impl().certificate : Bytes();
  std::vector<std::uint8_t> message;
  append(message, {key.public_key().impl().digest,
                   bytes_of(static_cast<std::uint32_t>(certificate.size())), certificate, body});
  append_signature(key, context, message);
  return message;
}

Signer check_messages(const Trust& trust, std::string_view context,
                      std::span<const SignedMessage> messages) {
  const Digest& digest = messages.front().signer;
  Signer signer{fingerprint_of(digest)};
  const VerifyingKey* known = trusted_key(trust.impl(), digest);
  const auto given = trust.impl().certificates.find(digest);
  Bytes certificate = given == trust.impl().certificates.end() ? Bytes() : as_bytes(given->second);
  for (const SignedMessage& message : messages) {
    if (certificate.empty()) certificate = message.certificate;
  }
  if (known == nullptr && certificate.empty()) {
    throw Refused(
        fmt::format("its signature names the key {}, which is no `signer`, and carries no "
                    "certificate; `sign_certificate` gives one",
                    signer.fingerprint));
  }
  const VerifyingKey key =
      known != nullptr ? *known : accept_certificate(trust.impl(), certificate, digest, signer);
  for (const SignedMessage& message : messages) {
    if (message.signer != digest || !is_signed_by(key, context, message.whole))
      throw Refused("a signature is wrong");
  }
  // Its clock is its own word, so nothing that it has signed counts, however early.
  for (const Revocations& list : trust.impl().revocations) {
    if (std::ranges::count(list.keys, digest) > 0) {
      throw Refused(
          fmt::format("it is signed by the key {}, which has been revoked", signer.fingerprint));
    }
  }
  return signer;
}

}  // namespace host
}  // namespace faceveil
