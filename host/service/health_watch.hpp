// Keeps a server's health check true to what the server can do.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace faceveil::service {

class HealthWatch {
 public:
  // `warn` may be empty. It is told of each fault, and of its end.
  explicit HealthWatch(std::function<void(const std::string&)> warn) : warn_(std::move(warn)) {}

  // Runs `check`, which throws what is wrong, and tells `report`: once before it returns, and then
  // twice a second until the thread is stopped.
  [[nodiscard]] std::jthread start(std::function<void()> check,
                                   std::function<void(bool healthy)> report);

  // As of the last check.
  bool healthy() const { return healthy_; }
  // Brings the next check forward.
  void wake();

 private:
  std::function<void(const std::string&)> warn_;
  std::string fault_;
  std::atomic<bool> healthy_ = true;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool due_ = false;
};

}  // namespace faceveil::service
