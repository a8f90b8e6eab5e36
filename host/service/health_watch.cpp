#include "host/service/health_watch.hpp"

#include <utility>

namespace faceveil::service {
namespace {

constexpr std::chrono::milliseconds kWatchInterval{500};

}  // namespace

std::jthread HealthWatch::start(std::function<void()> check, std::function<void(bool)> report) {
  const auto look = [this, check = std::move(check), report = std::move(report)] {
    std::string fault;
    try {
      check();
    } catch (const std::exception& error) {
      fault = error.what();
    }
    healthy_ = fault.empty();
    report(fault.empty());
    if (fault != fault_ && warn_) warn_(fault.empty() ? "decisions are given again" : fault);
    fault_ = fault;
  };
  look();
  return std::jthread([this, look](const std::stop_token& stop) {
    for (;; look()) {
      std::unique_lock lock(mutex_);
      woken_.wait_for(lock, stop, kWatchInterval, [this] { return std::exchange(due_, false); });
      if (stop.stop_requested()) return;
    }
  });
}

void HealthWatch::wake() {
  const std::lock_guard lock(mutex_);
  due_ = true;
  woken_.notify_one();
}

}  // namespace faceveil::service
