// A small HTTP server, with the guards that a page on loopback needs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace faceveil::http {

struct Address {
  // "HOST:PORT" or "[IPv6]:PORT". Port 0 takes a free one. Throws UsageError.
  static Address parse(const std::string& text);

  bool is_loopback() const;
  std::string text() const;
  bool operator==(const Address&) const = default;

  std::string host;
  int port = 0;
};

struct Call {
  std::string method, path;  // HEAD counts as GET
  std::multimap<std::string, std::string> query;
  std::string token;  // from Bearer, or the password of Basic
  // Whether its Host names this machine. If not, another site may have rebound its name to ours.
  bool is_to_loopback = false;
  // Whether a browser says that a page from elsewhere has made the call.
  bool is_from_elsewhere = false;
  std::string cookies, body;
};

struct Reply {
  int status = 200;
  std::string body, type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;
};

// A file of a page, by the path that it is served under. Its type goes by its extension.
using PageFiles = std::map<std::string, std::string_view>;
std::optional<Reply> page_file(const PageFiles& files, const std::string& path);

// 128 random bits, in hexadecimal.
std::string random_token();
// Throws Error, which names `source`, for a token that is too short or that no header could carry.
void check_token(std::string_view token, const std::string& source);
// In constant time.
bool is_same_token(const std::string& given, const std::string& expected);

// No reply may be cached or framed, and a page may load only from its own server.
class Server {
 public:
  // It is called on many threads. An exception becomes status 500.
  using Handler = std::function<Reply(const Call&)>;

  struct Options {
    std::size_t max_body_bytes = 0;  // only POST has a body, and a longer one is refused unread
    // May refuse a POST before its body is read, and a call with an unknown method.
    std::function<std::optional<Reply>(const Call&)> objection;
    // Words the server's own refusals, which are otherwise plain text.
    std::function<Reply(int status, const std::string& cause)> refusal;
    std::string certificate, key;  // PEM files, for HTTPS
  };

  // Throws Error if it cannot listen there.
  Server(Address address, Handler handler, Options options);
  Server(Address address, Handler handler)
      : Server(std::move(address), std::move(handler), Options()) {}
  ~Server();

  // With the port that it has got.
  const Address& address() const { return address_; }

 private:
  struct Running;
  Address address_;
  std::unique_ptr<Running> running_;
};

}  // namespace faceveil::http
