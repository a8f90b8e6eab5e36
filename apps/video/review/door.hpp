// Who may use the review page. The first browser to follow a link gets a cookie, and from then on
// the link's token counts only with that cookie. Neither is enough alone: other users can see a
// link in the list of processes, and a browser sends its cookies to every port of a host.
#pragma once

#include <mutex>

#include "apps/http/server.hpp"

namespace faceveil::cli {

class Door {
 public:
  // Returns the first link.
  std::string open(const http::Address& address);

  // Calls `answer` if the call may pass.
  http::Reply guard(const http::Call& call, const std::function<http::Reply()>& answer);

 private:
  struct Visitor {
    std::string token, cookie;
  };

  std::string link() const;
  bool has_cookie(const http::Call& call, const Visitor& visitor) const;
  // Empty if it may pass. It may then give a cookie to set.
  std::string objection(const http::Call& call, std::string& new_cookie);

  std::mutex mutex_;
  http::Address address_;
  std::string unused_token_;
  std::vector<Visitor> visitors_;
  bool has_told_link_ = false;
};

}  // namespace faceveil::cli
