// What a program needs in order to call a server.
#pragma once

#include <fmt/format.h>

#include "faceveil/service.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {

inline Identity client_identity(const ClientOptions& options) {
  if (options.tls.empty()) {
    throw Refused("a server takes no caller without a certificate; give its folder with `tls`");
  }
  return load_identity(options.tls);
}

// Runs `body`, and turns its CallError into the library's exception of that kind.
template <class Body>
auto translated(const std::string& address, Body body) {
  try {
    return body();
  } catch (const CallError& error) {
    const std::string message = fmt::format("{}: {}", address, error.what());
    if (error.limit() == Limit::Rate) throw RateLimited(message);
    if (error.limit() == Limit::Attempts) throw Locked(message);
    switch (error.code()) {
      case Code::UNAUTHENTICATED:
      case Code::PERMISSION_DENIED:
      case Code::FAILED_PRECONDITION:
        throw Refused(message);
      case Code::NOT_FOUND:
        throw UnknownId(message);
      case Code::UNAVAILABLE:
        throw Unreachable(message);
      case Code::DEADLINE_EXCEEDED:
        throw Unreachable(message + "; raise `timeout` if the servers are only slow");
      default:
        throw Error(message);
    }
  }
}

}  // namespace faceveil::service
