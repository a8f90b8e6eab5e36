// Counts a server's calls for its metrics. Threads may share it.
#pragma once

#include <mutex>

#include "faceveil/service.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {

class CallMeter {
 public:
  explicit CallMeter(const Identity& own);

  void count_call(const char* method, Code code, double seconds);
  void count_decisions(std::uint64_t matches, std::uint64_t all);
  // Keeps track of when a caller's certificate expires.
  void note_caller(const grpc::AuthContext& context, const std::string& name);

  ServerMetrics read() const;

 private:
  mutable std::mutex mutex_;
  ServerMetrics metrics_;
  std::map<std::string, std::string> last_shown_;  // each caller's certificate
};

}  // namespace faceveil::service
