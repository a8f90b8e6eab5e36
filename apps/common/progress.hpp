// A progress bar on stderr, drawn only if that is a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace faceveil::cli {

class ProgressBar {
 public:
  // `unit` names what is counted, in the plural.
  ProgressBar(std::string_view label, std::string unit, bool quiet);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // `total` may be an estimate, or 0 if unknown. Call it from one thread at a time.
  void update(std::uint64_t done, std::uint64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::string unit_;
  bool visible_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace faceveil::cli
