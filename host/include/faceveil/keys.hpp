// Key pairs for recordings, and their files. docs/formats/packets.md gives the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "faceveil/passphrase.hpp"

namespace faceveil {

// The values are those stored in recordings.
enum class Scheme : std::uint8_t { NewHope1024 = 1, NewHope2048 = 2, MlKem768 = 3 };

inline constexpr Scheme kSchemes[] = {Scheme::NewHope1024, Scheme::NewHope2048, Scheme::MlKem768};

// "newhope1024", "newhope2048" or "mlkem768".
std::string_view name(Scheme scheme);

// Encrypts, and nothing more. Copies are cheap.
class PublicKey {
 public:
  // Both throw Error, naming the cause, for anything but an intact public key.
  static PublicKey parse(std::string_view text);
  static PublicKey load(const std::filesystem::path& path);

  Scheme scheme() const;
  // 16 hexadecimal digits by which people can tell keys apart.
  std::string fingerprint() const;
  // The contents of its file.
  std::string text() const;

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  friend class SecretKey;
  explicit PublicKey(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const Impl> impl_;
};

inline constexpr std::size_t kMaxRecipients = 64;

// Throws UsageError unless one recording can be sealed to all these keys: one NewHope key, or from
// 1 to kMaxRecipients mlkem768 keys. A key that is given twice counts once.
void check_recipients(std::span<const PublicKey> recipients);

// Restores faces. Copies share one secret, which is wiped when the last of them goes.
class SecretKey {
 public:
  static SecretKey generate(Scheme scheme);
  // Both throw Error, naming the cause but quoting nothing, for anything but an intact secret key.
  // A locked key needs `passphrase`, and a wrong one throws Refused.
  static SecretKey parse(std::string_view text, const PassphraseSource& passphrase = {});
  static SecretKey load(const std::filesystem::path& path, const PassphraseSource& passphrase = {});

  const PublicKey& public_key() const;

  // Writes both files of the pair, the secret one with mode 0600, and flushes them to the disk.
  // Throws Error and leaves neither if one exists already or cannot be written.
  // A passphrase locks the secret one.
  void save(const std::filesystem::path& secret_path, const std::filesystem::path& public_path,
            const std::optional<Passphrase>& passphrase = {}) const;

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  SecretKey(Scheme scheme, std::span<const std::uint8_t> seed);
  std::shared_ptr<const Impl> impl_;
};

}  // namespace faceveil
