// Keys that sign recordings, by ML-DSA-44, and whose signatures count. See docs/evidence.md.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/passphrase.hpp"

namespace faceveil {

inline constexpr std::string_view kSigningScheme = "mldsa44";

// Checks signatures, and nothing more. Copies are cheap.
class VerifyingKey {
 public:
  // As `keygen` writes it, or PEM. Both throw Error, naming the cause, for anything else.
  static VerifyingKey parse(std::string_view text);
  static VerifyingKey load(const std::filesystem::path& path);

  // 16 hexadecimal digits by which people can tell keys apart.
  std::string fingerprint() const;
  // The contents of its file.
  std::string text() const;

  struct Impl;
  explicit VerifyingKey(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

// Copies share one secret, which is wiped when the last of them goes.
class SigningKey {
 public:
  static SigningKey generate();
  // As SecretKey's, but PEM will do too, as a device's key is.
  static SigningKey parse(std::string_view text, const PassphraseSource& passphrase = {});
  static SigningKey load(const std::filesystem::path& path,
                         const PassphraseSource& passphrase = {});

  // The same key, whose signatures carry that certificate. Throws Error unless it is this key's.
  SigningKey with_certificate(const std::filesystem::path& path) const;

  const VerifyingKey& public_key() const;
  // As SecretKey::save.
  void save(const std::filesystem::path& secret_path, const std::filesystem::path& public_path,
            const std::optional<Passphrase>& passphrase = {}) const;

  struct Impl;
  explicit SigningKey(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

// Whether the file is such a secret key, locked or not, by its title.
bool is_signing_key_file(const std::filesystem::path& path);

// Who has made a signature.
struct Signer {
  std::string fingerprint;
  // If it counts by a certificate: the device's name, and the authority's fingerprint.
  std::string device, authority;
  // The date of that authority's newest list of revocations that was given.
  std::optional<std::chrono::sys_seconds> unrevoked_at;
};

// The keys whose signatures count: their own, and those of the devices that they have certified.
class Trust {
 public:
  // Throws Refused unless each list of revocations is intact, and signed by one of the keys. The
  // certificates serve for a file that carries none.
  explicit Trust(std::vector<VerifyingKey> keys,
                 const std::vector<std::filesystem::path>& revocations = {},
                 const std::vector<std::filesystem::path>& certificates = {});

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

}  // namespace faceveil
