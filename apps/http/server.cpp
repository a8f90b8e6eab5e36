#include "apps/http/server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <httplib.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <future>

#include "apps/http/connection.hpp"
#include "faceveil/error.hpp"
#include "faceveil/files.hpp"

namespace faceveil::http {
namespace {

constexpr int kThreads = 32;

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
  std::string rest = authorization.substr(authorization.find(' ') + 1);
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

bool is_from_elsewhere(const httplib::Request& request) {
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  const bool is_followed_link = request.get_header_value("Sec-Fetch-Dest") == "document";
  return (request.has_header("Origin") &&
          request.get_header_value("Origin") != "http://" + request.get_header_value("Host")) ||
         (site.ends_with("-site") && !is_followed_link);
}

Call call_of(const httplib::Request& request) {
  return {request.method == "HEAD" ? "GET" : request.method,
          request.path,
          request.params,
          token_of(request.get_header_value("Authorization")),
          names_loopback(host_of(request.get_header_value("Host"))),
          is_from_elsewhere(request),
          request.get_header_value("Cookie"),
          request.body};
}

Reply refuse(const Server::Options& options, int status, const std::string& cause) {
  return options.refusal ? options.refusal(status, cause) : Reply{status, cause + '\n'};
}

Reply ask(const Server::Handler& handler, const Server::Options& options,
          const httplib::Request& request) try {
  return handler(call_of(request));
} catch (const std::exception&) {
  return refuse(options, 500, "the server has failed");
}

std::optional<Reply> objection_to_body(const Server::Options& options,
                                       const httplib::Request& request) {
  if (auto reply = options.objection ? options.objection(call_of(request)) : std::nullopt) {
    return reply;
  }
  if (!request.has_header("Content-Length") || request.has_header("Transfer-Encoding"))
    return refuse(options, 411, "a body needs its Content-Length");
  if (request.has_header("Content-Encoding"))
    return refuse(options, 415, "a body may not be compressed");
  if (request.get_header_value<std::uint64_t>("Content-Length") > options.max_body_bytes)
    return refuse(options, 413, fmt::format("a body may have {} bytes", options.max_body_bytes));
  // Or the library would read it as the form that curl says it is, and allow it 8 kB.
  const_cast<httplib::Request&>(request).headers.erase("Content-Type");
  return std::nullopt;
}

using Tls = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

Tls tls_of(const Server::Options& options) {
  if (options.certificate.empty()) return {nullptr, SSL_CTX_free};
  Tls tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (tls && SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION) == 1 &&
      SSL_CTX_use_certificate_chain_file(tls.get(), options.certificate.c_str()) == 1 &&
      SSL_CTX_use_PrivateKey_file(tls.get(), options.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(tls.get()) == 1) {
    return tls;
  }
  throw Error(fmt::format("{} and {} are not a certificate and its key, in PEM",
                          options.certificate, options.key));
}

// Answers one request a connection, since an idle one would hold a thread.
class GuardedServer : public httplib::Server {
 public:
  explicit GuardedServer(const http::Server::Options& options)
      : tls_(tls_of(options)), max_body_bytes_(options.max_body_bytes) {}

 private:
  bool process_and_close_socket(socket_t socket) override {
    Connection connection(socket, tls_.get(), [this] { return svr_sock_ == INVALID_SOCKET; });
    return answer(connection);
  }

  bool answer(auto& connection) {
    bool closed = false;
    const auto after_head = [&](httplib::Request& head) {
      connection.expect_body(head, max_body_bytes_);
    };
    if constexpr (requires { this->process_request(connection, true, closed, after_head); }) {
      return this->process_request(connection, true, closed, after_head);
    } else {  // later versions take the two addresses
      return this->process_request(connection, "", 0, "", 0, true, closed, after_head);
    }
  }

  Tls tls_;
  std::size_t max_body_bytes_;
};

void send(const Reply& reply, const httplib::Request& request, httplib::Response& response) {
  // Ranges are not served: the library would hold every part of one in memory.
  auto& asked = const_cast<httplib::Request&>(request);
  asked.ranges.clear();
  // Nor is anything compressed, which takes its Brotli seconds for a megabyte.
  asked.headers.erase("Accept-Encoding");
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

std::optional<Reply> page_file(const PageFiles& files, const std::string& path) {
  const auto file = files.find(path);
  if (file == files.end()) return std::nullopt;
  const char* type = path.ends_with(".js") ? "javascript" : path.ends_with(".css") ? "css" : "html";
  return Reply{200, std::string(file->second), fmt::format("text/{}; charset=utf-8", type)};
}

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) throw Error("there is no source of randomness");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

void check_token(std::string_view token, const std::string& source) {
  constexpr std::size_t kShortest = 16;
  // The library would take %41 in a header for A.
  const auto is_plain = [](unsigned char letter) { return std::isgraph(letter) && letter != '%'; };
  if (token.size() >= kShortest && std::ranges::all_of(token, is_plain)) return;
  throw Error(
      fmt::format("{} must start with a token of at least {} characters of ASCII, without a space "
                  "or %, and not "
                  "be saved as UTF-16; 'openssl rand -hex 16' makes one",
                  source, kShortest));
}

bool is_same_token(const std::string& given, const std::string& expected) {
  return given.size() == expected.size() &&
         CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

struct Server::Running {
  std::unique_ptr<httplib::Server> server;
  std::future<bool> listening;
};

Server::Server(Address address, Handler handler, Options options)
    : address_(std::move(address)), running_(std::make_unique<Running>()) {
  running_->server = std::make_unique<GuardedServer>(options);
  httplib::Server& server = *running_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The library's own options would let a second process share the port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy",
                               "default-src 'self'; media-src 'self' blob:; img-src 'self' blob: "
                               "data:; frame-ancestors 'none'"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"}});
  server.set_pre_routing_handler([handler, options](const auto& request, auto& response) {
    const std::optional<Reply> reply = request.method == "POST" && options.max_body_bytes > 0
                                           ? objection_to_body(options, request)
                                           : ask(handler, options, request);
    if (!reply) return httplib::Server::HandlerResponse::Unhandled;
    send(*reply, request, response);
    return httplib::Server::HandlerResponse::Handled;
  });
  // The library's own refusals have no body. It calls a method that it does not know malformed.
  server.set_error_handler(httplib::Server::Handler([options](const auto& request, auto& response) {
    if (!response.body.empty() || !options.refusal) return;
    std::optional<Reply> reply;
    if (options.objection && response.status == 400 && request.path.empty()) {
      reply =
          options.objection({request.method, request.target.substr(0, request.target.find('?'))});
    }
    send(reply.value_or(refuse(options, response.status, "the request is malformed or too long")),
         request, response);
  }));
  server.Post(".*", [handler = std::move(handler), options = std::move(options)](
                        const httplib::Request& request, httplib::Response& response) {
    send(ask(handler, options, request), request, response);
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

Server::~Server() { running_->server->stop(); }

}  // namespace faceveil::http
