// A web server of the test's own, on loopback, with or without TLS.
#pragma once

#include <fmt/format.h>
#include <openssl/ssl.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "tests/support/loopback_server.hpp"

namespace faceveil::test {

inline std::string reply(std::string_view status, std::string_view body) {
  return fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}", status,
                     body.size(), body);
}

// Answers each path with the given bytes. `identity` is a PEM file with a key and its certificate.
class WebServer {
 public:
  explicit WebServer(std::map<std::string, std::string> replies,
                     const std::filesystem::path& identity = {})
      : replies_(std::move(replies)),
        tls_(identity.empty() ? nullptr : SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
    if (!tls_) return;
    std::signal(SIGPIPE, SIG_IGN);
    SSL_CTX_use_certificate_chain_file(tls_.get(), identity.c_str());
    SSL_CTX_use_PrivateKey_file(tls_.get(), identity.c_str(), SSL_FILETYPE_PEM);
  }

  std::string address() const { return server_.address(); }
  std::string url() const { return (tls_ ? "https://" : "http://") + address(); }
  // Those that were not empty.
  std::vector<std::string> requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

 private:
  std::string answer(const std::string& request) {
    const std::lock_guard lock(mutex_);
    if (!request.empty()) requests_.push_back(request);
    for (const auto& [path, bytes] : replies_) {
      if (request.starts_with("GET " + path + " ")) return bytes;
    }
    return reply("404 Not Found", "");
  }

  void serve(int client) {
    if (!tls_) return send_all(client, answer(read_http_request(client)));
    const std::unique_ptr<SSL, void (*)(SSL*)> session(SSL_new(tls_.get()), SSL_free);
    SSL_set_fd(session.get(), client);
    if (SSL_accept(session.get()) != 1) return;
    std::string request;
    for (char byte = 0; !request.ends_with("\r\n\r\n") && SSL_read(session.get(), &byte, 1) == 1;) {
      request += byte;
    }
    const std::string bytes = answer(request);
    SSL_write(session.get(), bytes.data(), static_cast<int>(bytes.size()));
    SSL_shutdown(session.get());
  }

  std::map<std::string, std::string> replies_;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  LoopbackServer server_{[this](int client) { serve(client); }};
};

}  // namespace faceveil::test
