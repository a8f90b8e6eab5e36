// What every call passes first, on both servers: who may make it, and how many at once.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "faceveil/service.hpp"
#include "host/service/call_meter.hpp"
#include "host/service/event_log.hpp"
#include "host/service/health_watch.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {

struct Route {
  const char* service;
  const char* method;
  std::set<Role> roles;  // a caller needs one of them
};

template <class Request, class Reply>
using Unary = grpc::ServerUnaryStreamer<Request, Reply>;

class CallAuthorizer {
 public:
  // Throws Error if the server's list of revoked names is unreadable.
  CallAuthorizer(const ServerOptions& options, std::uint64_t calls_per_client, EventLog& log,
                 HealthWatch& health, Listener& listener, CallMeter& meter);

  // Runs the handler behind the checks. It logs every call that fails, and tells its caller the
  // cause only if that is a CallError.
  using Handler = std::function<void(const Call&)>;
  grpc::Status guard(const Route& route, grpc::ServerContext& context, const Handler& handler);

  // The request is read only after the checks, so a refused caller costs no memory.
  template <class Request, class Reply, class Answer>
  grpc::Status answer(const Route& route, grpc::ServerContext& context,
                      Unary<Request, Reply>& stream, Answer answer) {
    return guard(route, context, [&](const Call& call) {
      stream.WriteLast(answer(call, next_request<Request>(stream)), {});
    });
  }

 private:
  grpc::Status status_of(const Route& route, grpc::ServerContext& context, const Handler& handler);
  void check(const Route& route, const Call& call) const;
  void run(const Call& call, const Handler& handler);
  void record(const Route& route, const Call& call, Code code, const char* reason);

  std::filesystem::path tls_;
  std::chrono::seconds max_deadline_;
  std::function<void(const std::string&)> warn_;
  std::uint64_t calls_per_client_;
  EventLog& log_;
  HealthWatch& health_;
  Listener& listener_;
  CallMeter& meter_;
  std::mutex mutex_;
  std::map<std::string, std::uint64_t> calls_;
};

}  // namespace faceveil::service
