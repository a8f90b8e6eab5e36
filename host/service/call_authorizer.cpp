#include "host/service/call_authorizer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace faceveil::service {

CallAuthorizer::CallAuthorizer(const ServerOptions& options, std::uint64_t calls_per_client,
                               EventLog& log, HealthWatch& health, Listener& listener,
                               CallMeter& meter)
    : tls_(options.tls),
      max_deadline_(options.max_deadline),
      warn_(options.warn),
      calls_per_client_(calls_per_client),
      log_(log),
      health_(health),
      listener_(listener),
      meter_(meter) {
  read_revoked(tls_ / kRevokedFile);
}

grpc::Status CallAuthorizer::guard(const Route& route, grpc::ServerContext& context,
                                   const Handler& handler) {
  const auto start = std::chrono::steady_clock::now();
  grpc::Status status = status_of(route, context, handler);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  meter_.count_call(route.method, status.error_code(), time.count());
  return status;
}

grpc::Status CallAuthorizer::status_of(const Route& route, grpc::ServerContext& context,
                                       const Handler& handler) {
  const Listener::CallInFlight in_flight(listener_, context.peer());
  const Call call(context);
  try {
    check(route, call);
    meter_.note_caller(*context.auth_context(), call.peer().name);
    run(call, handler);
    return {};
  } catch (const CallError& error) {
    record(route, call, error.code(), error.what());
    if (error.limit() != Limit::None) {
      context.AddTrailingMetadata(kLimitTrailer, kLimitNames[static_cast<int>(error.limit())]);
    }
    return {error.code(), error.what()};
  } catch (const DamagedId& error) {
    record(route, call, Code::FAILED_PRECONDITION, error.what());
    return {Code::FAILED_PRECONDITION, error.what()};
  } catch (const UnknownId& error) {
    record(route, call, Code::NOT_FOUND, error.what());
    return {Code::NOT_FOUND, error.what()};
  } catch (const Refused& error) {
    health_.wake();
    record(route, call, Code::FAILED_PRECONDITION, error.what());
    return {Code::FAILED_PRECONDITION,
            "its gallery is damaged, was replaced or has a new key; see the server's log"};
  } catch (const std::exception& error) {
    health_.wake();
    record(route, call, Code::INTERNAL, error.what());
    if (warn_) warn_(error.what());
    return {Code::INTERNAL, "the server failed; see its log"};
  }
}

void CallAuthorizer::check(const Route& route, const Call& call) const {
  const Peer& peer = call.peer();
  if (!is_identity_name(peer.name)) {
    throw CallError(Code::UNAUTHENTICATED, "the certificate's name is not an identity's");
  }
  // Read for every call, so that a revocation holds at once, on open connections too.
  if (read_revoked(tls_ / kRevokedFile).contains(peer.name)) {
    throw CallError(Code::UNAUTHENTICATED, fmt::format("'{}' is revoked", peer.name));
  }
  if (std::ranges::none_of(route.roles, [&](Role role) { return peer.roles.contains(role); })) {
    throw CallError(
        Code::PERMISSION_DENIED,
        route.roles.size() > 1
            ? fmt::format("'{}' has none of the clients' roles", peer.name)
            : fmt::format("'{}' lacks the role '{}'", peer.name, name(*route.roles.begin())));
  }
  // The deadline is what frees the thread of a caller who stalls. gRPC rounds it up on the way.
  const auto most = max_deadline_;
  if (call.deadline() > Clock::now() + most + most / 50 + std::chrono::seconds(1)) {
    throw CallError(Code::INVALID_ARGUMENT,
                    fmt::format("a call needs a deadline of at most {} s; lower `timeout`, or "
                                "raise the servers' `max_timeout`",
                                most.count()));
  }
}

void CallAuthorizer::run(const Call& call, const Handler& handler) {
  const std::string& client = call.peer().name;
  {
    const std::lock_guard lock(mutex_);
    if (calls_[client] >= calls_per_client_) {
      throw CallError(Code::RESOURCE_EXHAUSTED,
                      fmt::format("'{}' may have {} calls under way (the server's `max_calls`)",
                                  client, calls_per_client_),
                      Limit::Rate);
    }
    ++calls_[client];
  }
  const auto leave = [&client](CallAuthorizer* authorizer) {
    const std::lock_guard lock(authorizer->mutex_);
    --authorizer->calls_[client];
  };
  const std::unique_ptr<CallAuthorizer, decltype(leave)> inside(this, leave);
  handler(call);
}

void CallAuthorizer::record(const Route& route, const Call& call, Code code, const char* reason) {
  try {
    log_.write(LogLines("error", call.peer().name)
                   .line()
                   .text("call", fmt::format("/{}/{}", route.service, route.method))
                   .count("code", static_cast<std::uint64_t>(code))
                   .text("reason", reason));
  } catch (const Error&) {
    health_.wake();
  }
}

}  // namespace faceveil::service
