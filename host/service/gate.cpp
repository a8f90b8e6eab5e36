#include "host/service/gate.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace faceveil::service {

Gate::Gate(const ServerOptions& options, std::uint64_t calls_per_client, EventLog& log,
           HealthWatch& health)
    : options_(options), calls_per_client_(calls_per_client), log_(log), health_(health) {
  read_revoked(options_.tls / kRevokedFile);
}

Handlers Gate::guard(std::initializer_list<Route> routes) {
  Handlers handlers;
  for (const Route& route : routes) {
    handlers[route.method] = [this, route](Call& call) {
      try {
        check(route, call);
        run(route, call);
      } catch (const CallError& error) {
        record(route, call, error.code(), error.what());
        throw;
      } catch (const UnknownId& error) {
        record(route, call, Code::NotFound, error.what());
        throw CallError(Code::NotFound, error.what());
      } catch (const Refused& error) {
        health_.wake();
        record(route, call, Code::FailedPrecondition, error.what());
        throw CallError(
            Code::FailedPrecondition,
            "its gallery is damaged, was replaced or has a new key; see the server's log");
      } catch (const std::exception& error) {
        health_.wake();
        record(route, call, Code::Internal, error.what());
        if (options_.warn) options_.warn(error.what());
        throw CallError(Code::Internal, "the server failed; see its log");
      }
    };
  }
  return handlers;
}

void Gate::check(const Route& route, const Call& call) const {
  const Peer& peer = call.peer();
  if (!is_identity_name(peer.name)) {
    throw CallError(Code::Unauthenticated, "the certificate's name is not an identity's");
  }
  // Read for every call, so that a revocation holds at once, on open connections too.
  if (read_revoked(options_.tls / kRevokedFile).contains(peer.name)) {
    throw CallError(Code::Unauthenticated, fmt::format("'{}' is revoked", peer.name));
  }
  if (std::ranges::none_of(route.roles, [&](Role role) { return peer.roles.contains(role); })) {
    throw CallError(
        Code::PermissionDenied,
        route.roles.size() > 1
            ? fmt::format("'{}' has none of the clients' roles", peer.name)
            : fmt::format("'{}' lacks the role '{}'", peer.name, name(*route.roles.begin())));
  }
  // The deadline is what frees the thread of a caller who stalls. gRPC rounds it up on the way.
  const auto most = options_.max_deadline;
  if (call.deadline() > Clock::now() + most + most / 50 + std::chrono::seconds(1)) {
    throw CallError(Code::InvalidArgument,
                    fmt::format("a call needs a deadline of at most {} s; lower --timeout, or "
                                "raise the servers' --max-timeout",
                                most.count()));
  }
}

void Gate::run(const Route& route, Call& call) {
  const std::string& client = call.peer().name;
  {
    const std::lock_guard lock(mutex_);
    if (calls_[client] >= calls_per_client_) {
      throw CallError(Code::ResourceExhausted,
                      fmt::format("'{}' may have {} calls under way (the server's --max-calls)",
                                  client, calls_per_client_));
    }
    ++calls_[client];
  }
  const auto leave = [&client](Gate* gate) {
    const std::lock_guard lock(gate->mutex_);
    --gate->calls_[client];
  };
  const std::unique_ptr<Gate, decltype(leave)> inside(this, leave);
  route.handler(call);
}

void Gate::record(const Route& route, const Call& call, Code code, const char* reason) {
  try {
    log_.write(LogLines("error", call.peer().name)
                   .line()
                   .text("call", route.method)
                   .count("code", static_cast<std::uint64_t>(code))
                   .text("reason", reason));
  } catch (const Error&) {
    health_.wake();
  }
}

}  // namespace faceveil::service
