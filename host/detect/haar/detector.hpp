// Haar cascades on an engine. Every back end finds the same windows.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "faceveil/engine.hpp"
#include "host/detect/haar/cascade.hpp"
#include "host/detect/haar/gpu_scan.hpp"
#include "host/detect/haar/grouping.hpp"
#include "host/detect/haar/search.hpp"

namespace faceveil::host::haar {

// A set of cascades, loaded on the CPU and on each GPU of an engine. Threads may share it.
class Detector {
 public:
  // Throws Error if a cascade is not valid.
  Detector(Engine& engine, std::vector<Cascade> cascades);
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;

  const std::vector<Cascade>& cascades() const { return cascades_; }

  // The hits of each search. One call with many searches keeps all threads, or the GPUs, busy.
  // Throws UsageError for a search that is out of range. If a GPU fails, the CPU does the call
  // again, unless the engine was told to use CUDA; then it throws Error.
  [[nodiscard]] std::vector<Hits> find(std::span<const Search> searches) const;

 private:
  std::vector<Cascade> cascades_;
  std::unique_ptr<kernels::haar::CpuCascades> on_cpu_;
  std::optional<Offload<DeviceCascades>> on_gpus_;
};

}  // namespace faceveil::host::haar
