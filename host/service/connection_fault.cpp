#include "host/service/connection_fault.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <csignal>
#include <future>

#include "host/service/rpc.hpp"

namespace faceveil::service {
namespace {

[[noreturn]] void probe(const std::string& address, const Identity& identity, Role server) {
  constexpr int kSeconds = 2, kNapMilliseconds = 10;
  // OpenSSL may write to a closed socket. A signal that is blocked ends with this thread.
  sigset_t broken_pipe{};
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  using Bio = std::unique_ptr<BIO, decltype(&BIO_free_all)>;
  const Bio authority(BIO_new_mem_buf(identity.authority.c_str(), -1), BIO_free_all);
  while (X509* certificate = PEM_read_bio_X509(authority.get(), nullptr, nullptr, nullptr)) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), certificate);
    X509_free(certificate);
  }
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(context.get()), tls_name(server).c_str(), 0);

  const Bio connection(BIO_new_ssl_connect(context.get()), BIO_free_all);
  if (!connection) throw std::bad_alloc();
  SSL* tls = nullptr;
  BIO_get_ssl(connection.get(), &tls);
  BIO_set_conn_hostname(connection.get(), address.c_str());
  BIO_set_nbio(connection.get(), 1);
  ERR_clear_error();
  for (const std::time_t end = std::time(nullptr) + kSeconds;
       BIO_do_connect(connection.get()) <= 0 && BIO_should_retry(connection.get()) &&
       BIO_wait(connection.get(), end, kNapMilliseconds) > 0;) {
  }
  const char* detail = nullptr;
  const unsigned long cause = ERR_peek_error_data(&detail, nullptr);

  const long verdict = SSL_get_verify_result(tls);
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH) {
    throw CallError(Code::UNAUTHENTICATED,
                    "its certificate is for another role; is this the right port?");
  }
  if (verdict != X509_V_OK) {
    throw CallError(Code::UNAUTHENTICATED,
                    "the TLS handshake failed; are both certificates in date, and from the same "
                    "authority?");
  }
  const char* reason = ERR_SYSTEM_ERROR(cause) ? std::strerror(ERR_GET_REASON(cause))
                       : ERR_GET_REASON(cause) == ERR_R_SYS_LIB ? detail  // the resolver's words
                                                                : ERR_reason_error_string(cause);
  throw CallError(
      Code::UNAVAILABLE,
      fmt::format("cannot connect ({}); is the server running, and does it listen there?",
                  reason != nullptr ? reason : "the connection was closed"));
}

}  // namespace

void throw_connection_fault(const std::string& address, const Identity& identity, Role server) {
  std::async(std::launch::async, probe, address, std::cref(identity), server).get();
  __builtin_unreachable();
}

}  // namespace faceveil::service
