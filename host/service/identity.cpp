#include "host/service/identity.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cctype>
#include <fstream>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/keys/key_file.hpp"
#include "kernels/common/openssl.hpp"

namespace faceveil {

std::string_view name(Role role) {
  constexpr std::string_view kNames[] = {"verify",         "identify",   "enroll", "manage",
                                         "gallery-server", "key-server", "bulk"};
  return kNames[static_cast<int>(role)];
}

namespace service {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  ERR_clear_error();
  throw Refused(
      fmt::format("{}: {}; 'faceveil-match certs' makes these files", path.string(), cause));
}

kernels::SecretVector<char> read_pem(const fs::path& path) {
  try {
    return host::read_key_file(path);
  } catch (const Error& error) {
    refuse(path, error.what());
  }
}

std::string pem_text(const fs::path& path) {
  const auto text = read_pem(path);
  return {text.begin(), text.end()};
}

template <class T>
Owned<T> parse_pem(const fs::path& path, T* (*parse)(BIO*, T**, pem_password_cb*, void*),
                   std::string_view complaint) {
  const auto text = read_pem(path);
  const Owned<BIO> bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Owned<T> parsed(bio ? parse(bio.get(), nullptr, no_passphrase, nullptr) : nullptr);
  if (!parsed) refuse(path, complaint);
  return parsed;
}

// Returns X509_V_OK, or why the certificate is not valid under the authority.
int validate(X509* certificate, X509* authority) {
  const std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store(X509_STORE_new(),
                                                                      X509_STORE_free);
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> context(
      X509_STORE_CTX_new(), X509_STORE_CTX_free);
  kernels::require_openssl(store && context && X509_STORE_add_cert(store.get(), authority) == 1 &&
                           X509_STORE_CTX_init(context.get(), store.get(), certificate, nullptr) ==
                               1 &&
                           X509_verify_cert(context.get()) >= 0);
  return X509_STORE_CTX_get_error(context.get());
}

}  // namespace

void OpenSslFree::operator()(BIO* bio) const { BIO_free(bio); }
void OpenSslFree::operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
void OpenSslFree::operator()(X509* certificate) const { X509_free(certificate); }

std::string role_uri(Role role) { return fmt::format("urn:faceveil:role:{}", name(role)); }

std::string tls_name(Role server) { return fmt::format("{}.faceveil.internal", name(server)); }

Owned<X509> read_certificate(const fs::path& path) {
  return parse_pem(path, PEM_read_bio_X509, "this is not a PEM certificate");
}

Owned<EVP_PKEY> read_private_key(const fs::path& path) {
  return parse_pem(path, PEM_read_bio_PrivateKey, "this is not an unencrypted PEM key");
}

Identity load_identity(const fs::path& folder) {
  if (std::error_code ignored; fs::exists(folder / kAuthorityKeyFile, ignored)) {
    throw Refused(fmt::format("{} is the authority's folder; name an identity in it, such as {}",
                              folder.string(), (folder / "verifier").string()));
  }
  const Owned<X509> certificate = read_certificate(folder / kCertificateFile);
  const int verdict = validate(certificate.get(), read_certificate(folder / kAuthorityFile).get());
  if (verdict != X509_V_OK) {
    refuse(folder / kCertificateFile, fmt::format("it is not valid under {} ({})", kAuthorityFile,
                                                  X509_verify_cert_error_string(verdict)));
  }
  if (X509_check_private_key(certificate.get(), read_private_key(folder / kKeyFile).get()) != 1) {
    refuse(folder / kKeyFile, fmt::format("this is not the key of {}", kCertificateFile));
  }
  return {pem_text(folder / kAuthorityFile), pem_text(folder / kCertificateFile),
          pem_text(folder / kKeyFile)};
}

Identity load_server_identity(const fs::path& folder, Role server) {
  Identity identity = load_identity(folder);
  const fs::path path = folder / kCertificateFile;
  if (X509_check_host(read_certificate(path).get(), tls_name(server).c_str(), 0,
                      X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr) != 1) {
    refuse(path, fmt::format("it lacks the role '{}'", name(server)));
  }
  return identity;
}

bool is_identity_name(std::string_view text) {
  return !text.empty() && text.size() <= 64 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
}

std::set<std::string> read_revoked(const fs::path& path) {
  std::ifstream file(path);
  std::set<std::string> names;
  for (std::string word; file >> word;) {
    word = without_byte_order_mark(word);
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
    if (word.empty()) continue;
    // To pass over a misspelt line would let its client in.
    if (!is_identity_name(word)) {
      throw Error(fmt::format("{}: entry {} is not an identity's name; write one name a line",
                              path.string(), names.size() + 1));
    }
    names.insert(word);
  }
  if (!file.eof()) {
    throw Error(
        fmt::format("cannot read {}; it may be empty, but it must be there", path.string()));
  }
  return names;
}

}  // namespace service
}  // namespace faceveil
