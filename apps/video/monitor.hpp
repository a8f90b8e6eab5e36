// Follows a run for the user: warnings, the progress bar, the size to expect, and Ctrl-C.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "apps/common/progress.hpp"
#include "faceveil/video.hpp"

namespace faceveil::cli {

class Monitor {
 public:
  struct Setup {
    std::string label;
    bool quiet = false;
    // If present, the output's size is foretold, with this after it.
    std::optional<std::string> size_remark;
    std::function<void(const std::string&)> warn;
    std::function<void(const Preview&)> preview;
  };

  explicit Monitor(Setup setup);

  const Observer& observer() const { return observer_; }

 private:
  void forecast(const Progress& progress);

  ProgressBar bar_;
  std::optional<std::string> size_remark_;
  Progress faceless_;  // as it stood before the first face
  std::uint64_t forecast_bytes_ = 0;
  Observer observer_;
};

}  // namespace faceveil::cli
