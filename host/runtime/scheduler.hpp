// Decides whether work goes to the GPUs: it opens and tests them, and gives them up if they fail.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "faceveil/engine.hpp"
#include "host/runtime/device.hpp"

namespace faceveil::host {

// Runs a workload's kernels on known input, and says whether the results are the reference's.
struct SelfTest {
  std::string name;
  std::function<bool(Device&)> passes;

  // Throws DeviceError unless it passes.
  void run(Device& device) const;
};

// Threads may share it.
class Scheduler {
 public:
  // Opens the GPUs at once if the options ask for any by name, and throws if it cannot.
  Scheduler(EngineOptions options, int threads);

  // Calls `work` if the GPUs are in use, or if it is now worth opening them: `cpu_seconds` is what
  // one core would need for it, roughly. Returns false if the CPU must do all that is left of it.
  template <class Work>
  bool attempt(double cpu_seconds, Work&& work) {
    return uses_gpus(cpu_seconds) && guard(work);
  }

  // The one fallback: after a DeviceError from `work`, no more work goes to the GPUs.
  // Wherever these two would return false, Backend::Cuda has them throw Error.
  template <class Work>
  bool guard(Work&& work) {
    try {
      work();
      return true;
    } catch (const DeviceError& error) {
      abandon(error);
      return false;
    }
  }

  void open();
  // Those in use; none before they are opened. With a test, during an attempt, each has passed it.
  std::vector<Device*> devices();
  std::vector<Device*> devices(const SelfTest& test);

  // What `find_fault` returned when it was first called under that name: a test of some part of a
  // card that the rest can do without. An exception leaves no verdict.
  std::string verdict(const std::string& name, const std::function<std::string()>& find_fault);

  bool insists_on_cuda() const { return options_.backend == Backend::Cuda; }
  // Counts up, so that work goes to each GPU in turn.
  std::size_t next_turn() { return turn_++; }
  std::size_t next_video() { return videos_++; }
  BufferPool& pool(Contents contents) {
    return contents == Contents::Secret ? secret_pool_ : public_pool_;
  }

 private:
  enum class State { Closed, Open, CpuOnly };

  bool uses_gpus(double cpu_seconds);
  void abandon(const DeviceError& error);
  void require_cpu_allowed() const;
  // Says why some are left out, or throws Error if they were asked for.
  std::string leave_out(const std::vector<std::string>& reasons);
  // Unlocks first: the listener may ask the engine, or wait for a thread that does.
  void warn(std::unique_lock<std::mutex>& lock, const std::string& news) const;

  EngineOptions options_;
  std::atomic<double> seconds_until_opening_;
  std::atomic<State> state_ = State::Closed;
  std::atomic<std::size_t> turn_ = 0, videos_ = 0;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Device>> opened_;
  std::vector<Device*> in_use_;
  std::set<std::string> passed_;
  std::map<std::string, std::string> verdicts_;
  std::string failure_;  // fixed once the state is CpuOnly
  BufferPool public_pool_{Contents::Public}, secret_pool_{Contents::Secret};
};

// A workload's tables on each GPU, loaded when work first goes there. Threads may share it.
template <class Resident>
class Offload {
 public:
  using Load = std::function<std::unique_ptr<Resident>(Device&)>;

  Offload(Scheduler& scheduler, SelfTest test, Load load)
      : scheduler_(scheduler), test_(std::move(test)), load_(std::move(load)) {
    attempt(0, [] {});
  }

  // As the scheduler's. The other calls are for use within `work`.
  template <class Work>
  bool attempt(double cpu_seconds, Work&& work) const {
    return scheduler_.attempt(cpu_seconds, [&] {
      load();
      work();
    });
  }

  Scheduler& scheduler() const { return scheduler_; }
  std::span<const std::unique_ptr<Resident>> all() const { return residents_; }
  Resident& next() const { return *residents_[scheduler_.next_turn() % residents_.size()]; }

 private:
  void load() const {
    const std::lock_guard lock(mutex_);
    if (!residents_.empty()) return;
    std::vector<std::unique_ptr<Resident>> loaded;
    for (Device* device : scheduler_.devices(test_)) loaded.push_back(load_(*device));
    residents_ = std::move(loaded);
  }

  Scheduler& scheduler_;
  SelfTest test_;
  Load load_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Resident>> residents_;
};

}  // namespace faceveil::host
