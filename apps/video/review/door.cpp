#include "apps/video/review/door.hpp"

#include <algorithm>
#include <utility>

#include "apps/common/console.hpp"

namespace faceveil::cli {

std::string Door::open(const http::Address& address) {
  const std::lock_guard lock(mutex_);
  address_ = address;
  unused_token_ = http::random_token();
  return link();
}

std::string Door::link() const {
  return fmt::format("http://{}/?token={}", address_.text(), unused_token_);
}

bool Door::has_cookie(const http::Call& call, const Visitor& visitor) const {
  const std::size_t place =
      call.cookies.find(visitor.cookie.substr(0, visitor.cookie.find('=') + 1));
  return place != std::string::npos &&
         http::is_same_token(call.cookies.substr(place, visitor.cookie.size()), visitor.cookie);
}

std::string Door::objection(const http::Call& call, std::string& new_cookie) {
  if (!call.is_to_loopback) return "The address must be 127.0.0.1 or localhost.";
  if (call.is_from_elsewhere) return "Only the review's own page may ask this.";
  const std::lock_guard lock(mutex_);
  const bool is_link = call.path == "/" && call.method == "GET";
  const auto given = call.query.find("token");
  const std::string token = is_link && given != call.query.end() ? given->second : call.token;
  if (is_link && !token.empty() && http::is_same_token(token, unused_token_)) {
    new_cookie = fmt::format("faceveil-{}={}", address_.port, http::random_token());
    visitors_.push_back({std::exchange(unused_token_, http::random_token()), new_cookie});
    has_told_link_ = false;
    return {};
  }
  // A page loads its scripts with no token.
  const bool needs_token = is_link || call.path.starts_with("/api/");
  for (const Visitor& visitor : visitors_) {
    const bool has_token = http::is_same_token(token, visitor.token);
    if ((has_token || !needs_token) && has_cookie(call, visitor)) return {};
    if (!has_token || !is_link) continue;
    if (!std::exchange(has_told_link_, true))
      print_note("A used link was opened in another browser. A new one is " + link());
    return "This link has been used. The terminal that runs faceveil review has a new one.";
  }
  return "Open the link that faceveil review has printed.";
}

http::Reply Door::guard(const http::Call& call, const std::function<http::Reply()>& answer) {
  std::string cookie;
  if (const std::string cause = objection(call, cookie); !cause.empty()) return {403, cause + '\n'};
  http::Reply reply = answer();
  if (!cookie.empty()) reply.headers["Set-Cookie"] = cookie + "; HttpOnly; SameSite=Lax; Path=/";
  return reply;
}

}  // namespace faceveil::cli
