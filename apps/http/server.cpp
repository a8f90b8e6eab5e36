#include "apps/http/server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <httplib.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <charconv>
#include <future>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"

namespace faceveil::http {
namespace {

constexpr int kThreads = 32, kPatienceSeconds = 3;

bool names_loopback(const std::string& host) {
  in_addr number{};
  return strcasecmp(host.c_str(), "localhost") == 0 || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &number) == 1 && ntohl(number.s_addr) >> 24 == 127);
}

// Of "HOST", "HOST:PORT" or "[HOST]:PORT".
std::string host_of(const std::string& authority) {
  return authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                    : authority.substr(0, authority.find(':'));
}

std::string token_of(const std::string& authorization) {
  const std::string rest = authorization.substr(authorization.find(' ') + 1);
  if (strncasecmp(authorization.c_str(), "Bearer ", 7) == 0) return rest;
  std::vector<unsigned char> decoded(rest.size() + 1);
  if (strncasecmp(authorization.c_str(), "Basic ", 6) != 0 ||
      EVP_DecodeBlock(decoded.data(), reinterpret_cast<const unsigned char*>(rest.data()),
                      static_cast<int>(rest.size())) < 0) {
    return {};
  }
  const std::string pair = reinterpret_cast<const char*>(decoded.data());
  return pair.substr(pair.find(':') + 1);
}

void answer(const Server::Handler& handler, const httplib::Request& request,
            httplib::Response& response) {
  Reply reply;
  try {
    reply = handler({request.method == "HEAD" ? "GET" : request.method, request.path,
                     request.params, token_of(request.get_header_value("Authorization")),
                     names_loopback(host_of(request.get_header_value("Host")))});
  } catch (const std::exception&) {
    reply = {500, "the server has failed\n"};
  }
  // Ranges are not served: the library would hold every part of one in memory.
  const_cast<httplib::Request&>(request).ranges.clear();
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  response.set_content(reply.body, reply.type);
}

}  // namespace

Address Address::parse(const std::string& text) {
  Address address{host_of(text)};
  const char* end = text.data() + text.size();
  const auto [rest, error] =
      std::from_chars(text.data() + (text.rfind(':') + 1), end, address.port);
  if (error != std::errc() || rest != end || address.port < 0 || address.port > 65535 ||
      address.host.empty() || address.text() != text) {
    throw UsageError("`listen` takes HOST:PORT, such as 127.0.0.1:8750");
  }
  return address;
}

bool Address::is_loopback() const { return names_loopback(host); }

std::string Address::text() const {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : '[' + host + ']', port);
}

bool is_same_token(const std::string& given, const std::string& expected) {
  return given.size() == expected.size() &&
         CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

struct Server::Running {
  httplib::Server server;
  std::future<bool> listening;
};

Server::Server(Address address, Handler handler)
    : address_(std::move(address)), running_(std::make_unique<Running>()) {
  httplib::Server& server = running_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The library's own options would let a second process share the port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  // An idle connection would hold a thread.
  server.set_keep_alive_max_count(1).set_keep_alive_timeout(kPatienceSeconds);
  server.set_read_timeout(kPatienceSeconds).set_write_timeout(kPatienceSeconds);
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy",
                               "default-src 'self'; media-src 'self' blob:; img-src 'self' blob: "
                               "data:; frame-ancestors 'none'"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"}});
  server.set_pre_routing_handler(
      [handler = std::move(handler)](const auto& request, auto& response) {
        answer(handler, request, response);
        return httplib::Server::HandlerResponse::Handled;
      });

  errno = EADDRNOTAVAIL;  // for a name that does not resolve
  const int port = address_.port == 0 ? server.bind_to_any_port(address_.host)
                   : server.bind_to_port(address_.host, address_.port) ? address_.port
                                                                       : -1;
  if (port < 0) {
    const std::string cause = last_error();
    throw Error(fmt::format("cannot listen on {}: {}", address_.text(), cause));
  }
  address_.port = port;
  running_->listening =
      std::async(std::launch::async, [&server] { return server.listen_after_bind(); });
  // Until then it could not be stopped.
  while (!server.is_running() &&
         running_->listening.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
  }
}

Server::~Server() { running_->server.stop(); }

}  // namespace faceveil::http
