#include "apps/video/secrets.hpp"

#include "apps/common/console.hpp"
#include "apps/common/passphrase.hpp"
#include "faceveil/camera.hpp"
#include "faceveil/error.hpp"
#include "faceveil/files.hpp"

namespace faceveil::cli {

namespace fs = std::filesystem;

std::vector<SecretKey> load_identities(const Request& request) {
  // One source for all keys, so that the file is read once.
  const PassphraseSource shared = passphrase_source("", request.passphrase_file);
  std::vector<SecretKey> keys;
  keys.reserve(request.identities.size());
  for (const std::string& path : request.identities) {
    keys.push_back(
        SecretKey::load(path, request.passphrase_file ? shared : passphrase_source(path, {})));
  }
  return keys;
}

std::vector<PublicKey> load_recipients(const Request& request) {
  std::vector<PublicKey> recipients;
  recipients.reserve(request.recipients.size());
  for (const std::string& path : request.recipients) recipients.push_back(PublicKey::load(path));
  check_recipients(recipients);
  return recipients;
}

SigningKey load_signing_key(const Request& request) {
  const fs::path& path = request.sign.value();
  const bool may_ask = request.passphrase_file || request.command != Command::Serve;
  SigningKey key = SigningKey::load(
      path, may_ask ? passphrase_source(path, request.passphrase_file) : [&]() -> Passphrase {
        throw Error(path.string() + " is locked, so it needs `passphrase_file`");
      });
  const fs::path beside = fs::path(path).replace_extension(".cert");
  if (request.sign_certificate || is_taken(beside))
    return key.with_certificate(request.sign_certificate.value_or(beside));
  if (!is_signing_key_file(path)) {
    print_warning(
        fmt::format("{} is missing, so an authority's key alone will not check these signatures",
                    beside.string()));
  }
  return key;
}

std::string with_password_from(const std::string& url, const std::optional<fs::path>& file) {
  return file ? with_password(url, read_secret(*file, "password").text()) : url;
}

}  // namespace faceveil::cli
