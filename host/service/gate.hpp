// What every call passes first, on both servers: who may make it, and how many at once.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "faceveil/service.hpp"
#include "host/service/event_log.hpp"
#include "host/service/health_watch.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {

// A handler, for callers who have at least one of the roles.
struct Route {
  const char* method;
  std::set<Role> roles;
  std::function<void(Call&)> handler;
};

class Gate {
 public:
  // Throws Error if the server's list of revoked names is unreadable.
  Gate(const ServerOptions& options, std::uint64_t calls_per_client, EventLog& log,
       HealthWatch& health);

  // The handlers behind the checks. They log every call that fails, and tell its caller the cause
  // only if that is a CallError.
  Handlers guard(std::initializer_list<Route> routes);

 private:
  void check(const Route& route, const Call& call) const;
  void run(const Route& route, Call& call);
  void record(const Route& route, const Call& call, Code code, const char* reason);

  ServerOptions options_;
  std::uint64_t calls_per_client_;
  EventLog& log_;
  HealthWatch& health_;
  std::mutex mutex_;
  std::map<std::string, std::uint64_t> calls_;
};

}  // namespace faceveil::service
