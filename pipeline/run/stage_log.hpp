// Where each stage of a run did its work, and how long that took.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <vector>

#include "faceveil/video.hpp"

namespace faceveil {

enum class Stage { Decode, Detect, Seal, Mask, Open, Paste, Encode };

// Threads may share it.
class StageLog {
 public:
  void note(Stage stage, bool on_gpu) { (on_gpu ? at(stage).on_gpu : at(stage).on_cpu) = true; }

  template <class Work>
  auto time(Stage stage, Work work) {
    const Watch watch{at(stage).seconds};
    return work();
  }

  // Of the stages that were noted.
  std::vector<StageReport> report() const {
    constexpr std::pair<const char*, const char*> kNames[] = {
        {"decode", "nvdec"}, {"detect", "cuda"}, {"seal", "cuda"},   {"mask", "cuda"},
        {"open", "cuda"},    {"paste", "cuda"},  {"encode", "nvenc"}};
    std::vector<StageReport> reports;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const auto& [on_gpu, on_cpu, seconds] = entries_[i];
      if (!on_gpu && !on_cpu) continue;
      const std::string place = on_gpu ? kNames[i].second : "cpu";
      reports.push_back({kNames[i].first, on_gpu && on_cpu ? place + "+cpu" : place, seconds});
    }
    return reports;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::atomic<bool> on_gpu, on_cpu;
    std::atomic<double> seconds;
  };
  struct Watch {
    ~Watch() { total += std::chrono::duration<double>(Clock::now() - start).count(); }

    std::atomic<double>& total;
    Clock::time_point start = Clock::now();
  };

  Entry& at(Stage stage) { return entries_[static_cast<std::size_t>(stage)]; }

  std::array<Entry, 7> entries_{};
};

}  // namespace faceveil
