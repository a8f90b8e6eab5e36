#include "host/runtime/scheduler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/task_arena.h>

namespace faceveil::host {
namespace {

// What starting a driver's context is taken to cost. As in the ski-rental problem, the cards are
// opened once the CPU has been given that much work, which is never worse than twice the best.
constexpr double kOpeningSeconds = 0.25;

}  // namespace

void SelfTest::run(Device& device) const {
  // The caller may hold a mutex, and so must not take up another task that wants it.
  if (tbb::this_task_arena::isolate([&] { return passes(device); })) return;
  throw DeviceError(
      fmt::format("it failed the self-test, with wrong results for {}; check the card and its "
                  "driver, and report this with the output of scripts/gpu-check",
                  name));
}

Scheduler::Scheduler(EngineOptions options, int threads)
    : options_(std::move(options)), seconds_until_opening_(kOpeningSeconds * threads) {
  const bool named = !options_.devices.empty();
  if (options_.backend == Backend::Simd || options_.backend == Backend::Reference) {
    if (named) {
      throw UsageError(
          fmt::format("a GPU was named, but the back end '{}' uses none", name(options_.backend)));
    }
    state_ = State::CpuOnly;
  } else if (named || insists_on_cuda()) {
    open();
  } else if (!cuda::is_built()) {
    state_ = State::CpuOnly;  // with nothing to explain
  }
}

void Scheduler::open() {
  std::unique_lock lock(mutex_);
  if (state_ != State::Closed) return;
  std::vector<std::string> reasons;
  try {
    const int count = cuda::count_devices();
    std::set<int> wanted(options_.devices.begin(), options_.devices.end());
    for (int number = 0; options_.devices.empty() && number < count; ++number)
      wanted.insert(number);
    for (const int number : wanted) {
      if (number < 0 || number >= count) {
        throw UsageError(fmt::format("there is no GPU {}: the numbers here run from 0 to {}",
                                     number, count - 1));
      }
      try {
        in_use_.push_back(opened_.emplace_back(std::make_unique<Device>(number)).get());
      } catch (const DeviceError& error) {
        reasons.push_back(fmt::format("GPU {}: {}", number, error.what()));
      }
    }
  } catch (const NoDriver& error) {
    leave_out({error.what()});
    return;
  } catch (const DeviceError& error) {
    reasons.emplace_back(error.what());
  }
  const std::string news = leave_out(reasons);
  if (!in_use_.empty()) {
    public_pool_.pin_with(in_use_.front()->number());
    secret_pool_.pin_with(in_use_.front()->number());
    state_ = State::Open;
  }
  warn(lock, news);
}

std::vector<Device*> Scheduler::devices() {
  const std::lock_guard lock(mutex_);
  return in_use_;
}

std::vector<Device*> Scheduler::devices(const SelfTest& test) {
  std::unique_lock lock(mutex_);
  std::vector<std::string> reasons;
  if (!passed_.contains(test.name)) {
    for (Device* device : std::vector(in_use_)) {
      try {
        test.run(*device);
      } catch (const DeviceError& error) {
        reasons.push_back(fmt::format("GPU {}: {}", device->number(), error.what()));
        // Other workloads hold tables on it, so it cannot be left out alone.
        if (!passed_.empty()) throw DeviceError(reasons.back());
        std::erase(in_use_, device);
      }
    }
    passed_.insert(test.name);
  }
  const std::string news = leave_out(reasons);
  const std::vector<Device*> passed = in_use_;
  warn(lock, news);
  if (passed.empty()) throw DeviceError(failure_);
  return passed;
}

std::string Scheduler::verdict(const std::string& name,
                               const std::function<std::string()>& find_fault) {
  std::unique_lock lock(mutex_);
  if (const auto known = verdicts_.find(name); known != verdicts_.end()) return known->second;
  lock.unlock();
  std::string fault = find_fault();
  lock.lock();
  return verdicts_.try_emplace(name, std::move(fault)).first->second;
}

std::string Scheduler::leave_out(const std::vector<std::string>& reasons) {
  if (reasons.empty()) return {};
  const std::string why = fmt::format("{}", fmt::join(reasons, "; "));
  if (insists_on_cuda() && !options_.devices.empty()) in_use_.clear();
  if (!in_use_.empty()) return "leaving out " + why;
  failure_ = why;
  state_ = State::CpuOnly;
  if (insists_on_cuda()) throw Error("CUDA cannot be used: " + why);
  return "using the CPU: " + why;
}

void Scheduler::warn(std::unique_lock<std::mutex>& lock, const std::string& news) const {
  lock.unlock();
  if (!news.empty() && options_.warn) options_.warn(news);
}

bool Scheduler::uses_gpus(double cpu_seconds) {
  if (state_ == State::Closed && seconds_until_opening_.fetch_sub(cpu_seconds) <= cpu_seconds)
    open();
  if (state_ == State::Open) return true;
  require_cpu_allowed();
  return false;
}

void Scheduler::abandon(const DeviceError& error) {
  if (std::unique_lock lock(mutex_); state_ == State::Open) {
    in_use_.clear();
    failure_ = error.what();
    state_ = State::CpuOnly;
    if (!insists_on_cuda()) warn(lock, "the GPU failed, so the CPU carries on: " + failure_);
  }
  require_cpu_allowed();
}

void Scheduler::require_cpu_allowed() const {
  if (!insists_on_cuda()) return;
  throw Error(
      fmt::format("the GPU failed: {}; the back end 'auto' would carry on on the CPU", failure_));
}

}  // namespace faceveil::host
