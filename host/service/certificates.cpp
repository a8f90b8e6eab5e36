#include "faceveil/certificates.hpp"

#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <initializer_list>
#include <system_error>
#include <utility>

#include "faceveil/error.hpp"
#include "host/base/posix.hpp"
#include "host/keys/key_file.hpp"
#include "host/service/identity.hpp"
#include "kernels/common/openssl.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;
using namespace service;
using kernels::require_openssl;

constexpr int kAuthorityDays = 7305;
constexpr int kMaxDays = 3653;
constexpr long kClockSkewSeconds = 3600;

struct Holder {
  Owned<X509> certificate;
  Owned<EVP_PKEY> key;
};

using Extensions = std::initializer_list<std::pair<int, std::string>>;

// A new key and its certificate, signed by `issuer`, or by itself if that is null. P-256 is the
// curve that every build of gRPC accepts.
Holder certify(const std::string& name, int days, Extensions extensions, const Holder* issuer) {
  Holder holder{Owned<X509>(X509_new()), Owned<EVP_PKEY>(EVP_EC_gen("P-256"))};
  const Holder& signer = issuer != nullptr ? *issuer : holder;
  X509* certificate = holder.certificate.get();
  std::uint64_t serial = 0;
  require_openssl(
      certificate != nullptr && holder.key &&
      RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) == 1 &&
      X509_set_version(certificate, X509_VERSION_3) == 1 &&
      X509_time_adj_ex(X509_getm_notBefore(certificate), 0, -kClockSkewSeconds, nullptr) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, nullptr) &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) == 1 &&
      X509_set_pubkey(certificate, holder.key.get()) == 1);

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  const auto add = [&](int kind, const std::string& value) {
    X509_EXTENSION* extension = X509V3_EXT_nconf_nid(nullptr, &context, kind, value.c_str());
    const bool added = extension != nullptr && X509_add_ext(certificate, extension, -1) == 1;
    X509_EXTENSION_free(extension);
    require_openssl(added);
  };
  add(NID_subject_key_identifier, "hash");
  for (const auto& [kind, value] : extensions) add(kind, value);
  require_openssl(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return holder;
}

std::span<const char> contents(const Owned<BIO>& memory) {
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

void save(const Holder& holder, const fs::path& key_path, const fs::path& certificate_path) {
  const Owned<BIO> key(BIO_new(BIO_s_secmem())), certificate(BIO_new(BIO_s_mem()));
  require_openssl(key && certificate &&
                  PEM_write_bio_PrivateKey(key.get(), holder.key.get(), nullptr, nullptr, 0,
                                           nullptr, nullptr) == 1 &&
                  PEM_write_bio_X509(certificate.get(), holder.certificate.get()) == 1);
  host::write_key_files(key_path, contents(key), certificate_path, contents(certificate));
}

// Makes a private folder and fills it, or leaves nothing. An empty folder will do as well.
template <class Fill>
void make_folder(const fs::path& folder, Fill fill) {
  const bool made = mkdir(folder.c_str(), 0700) == 0;
  if (!made && errno != EEXIST) {
    throw Error(fmt::format("cannot make {}: {}", folder.string(), last_error()));
  }
  if (!fs::is_directory(folder) || !fs::is_empty(folder)) {
    throw Error(fmt::format(
        "{} exists, and certificates are never overwritten; choose another name", folder.string()));
  }
  try {
    fill();
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (entry.is_regular_file()) host::sync_file(entry.path(), entry.path().string());
      host::sync_name(entry.path());
    }
    host::sync_name(folder);
  } catch (...) {
    std::error_code ignored;
    if (made) fs::remove_all(folder, ignored);
    throw;
  }
}

void check_days(int days) {
  if (days < 1 || days > kMaxDays) {
    throw UsageError(fmt::format("a certificate lasts 1 to {} days, not {}", kMaxDays, days));
  }
}

void check_name(const std::string& name) {
  if (!is_identity_name(name)) {
    throw UsageError(
        fmt::format("'{}' cannot name an identity; use 1 to 64 of a-z, 0-9, '-' and '_'", name));
  }
}

void require_authority(const fs::path& folder) {
  if (!fs::exists(folder / kAuthorityFile) || fs::exists(folder / kCertificateFile)) {
    throw Error(
        fmt::format("{} holds no authority; name the folder that 'faceveil-match certs' made",
                    folder.string()));
  }
}

void append_revoked(const fs::path& path, const std::string& name) {
  if (read_revoked(path).contains(name)) return;
  std::ofstream file(path, std::ios::app);
  // The first break is for a file that an editor left without its last one.
  file << (fs::is_empty(path) ? "" : "\n") << name << '\n' << std::flush;
  if (!file) throw Error(fmt::format("cannot write {}", path.string()));
  host::sync_file(path, path.string());  // or a power cut would let the client in again
}

}  // namespace

void create_certificate_authority(const fs::path& folder, int days) {
  check_days(days);
  make_folder(folder, [&] {
    const Holder authority = certify("faceveil authority", kAuthorityDays,
                                     {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                      {NID_key_usage, "critical,keyCertSign"}},
                                     nullptr);
    save(authority, folder / kAuthorityKeyFile, folder / kAuthorityFile);
    std::ofstream(folder / kRevokedFile).close();
    issue_identity(folder, "gallery-server", {Role::GalleryServer}, days);
    issue_identity(folder, "key-server", {Role::KeyServer}, days);
    issue_identity(folder, "admin", {Role::Verify, Role::Identify, Role::Enroll, Role::Manage},
                   days);
    issue_identity(folder, "enroller", {Role::Enroll}, days);
    issue_identity(folder, "verifier", {Role::Verify}, days);
  });
}

fs::path issue_identity(const fs::path& authority, const std::string& name,
                        const std::set<Role>& roles, int days) {
  check_days(days);
  check_name(name);
  const bool server = roles.contains(Role::GalleryServer) || roles.contains(Role::KeyServer);
  if (roles.empty() || (server && roles.size() > 1)) {
    throw UsageError("an identity has one server's role, or one or more of the clients' roles");
  }
  if (roles.contains(Role::Bulk) && !roles.contains(Role::Verify) &&
      !roles.contains(Role::Identify)) {
    throw UsageError("the role 'bulk' goes with 'verify' or 'identify'");
  }
  require_authority(authority);
  if (read_revoked(authority / kRevokedFile).contains(name)) {
    throw Error(fmt::format("the name '{}' is revoked for good; choose another", name));
  }
  const Holder issuer{read_certificate(authority / kAuthorityFile),
                      read_private_key(authority / kAuthorityKeyFile)};

  std::string names = server ? "DNS:" + tls_name(*roles.begin()) : "";
  for (Role role : roles) names += (names.empty() ? "URI:" : ",URI:") + role_uri(role);
  const Holder holder =
      certify(name, days,
              {{NID_basic_constraints, "critical,CA:FALSE"},
               {NID_key_usage, "critical,digitalSignature"},
               {NID_ext_key_usage, server ? "serverAuth,clientAuth" : "clientAuth"},
               {NID_authority_key_identifier, "keyid"},
               {NID_subject_alt_name, names}},
              &issuer);

  fs::path folder = authority / name;
  make_folder(folder, [&] {
    save(holder, folder / kKeyFile, folder / kCertificateFile);
    fs::copy_file(authority / kAuthorityFile, folder / kAuthorityFile);
    if (server) fs::copy_file(authority / kRevokedFile, folder / kRevokedFile);
  });
  return folder;
}

void revoke_identity(const fs::path& authority, const std::string& name) {
  check_name(name);
  require_authority(authority);
  if (!fs::exists(authority / name)) {
    throw Error(
        fmt::format("{} has no identity '{}'; if its folder was moved away, add the name "
                    "to {} here and on the servers",
                    authority.string(), name, kRevokedFile));
  }
  append_revoked(authority / kRevokedFile, name);
  for (const fs::directory_entry& entry : fs::directory_iterator(authority)) {
    const fs::path list = entry.path() / kRevokedFile;
    if (entry.is_directory() && fs::exists(list)) append_revoked(list, name);
  }
}

}  // namespace faceveil
