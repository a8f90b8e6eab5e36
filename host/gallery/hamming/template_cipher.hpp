// Runs batches of templates on an engine's back ends.
#pragma once

#include <optional>

#include "faceveil/engine.hpp"
#include "host/gallery/hamming/device_key.hpp"

namespace faceveil::host {

// A key, loaded on the CPU and on each GPU of an engine. Threads may share it.
class TemplateCipher {
 public:
  TemplateCipher(Engine& engine, const mlwe::ModuleKey& key);

  // Returns when the results are in place.
  void run(const mlwe::TemplateBatch& batch) const;

  // What one core takes, roughly.
  static double cpu_seconds(const mlwe::TemplateBatch& batch);

  const mlwe::CpuTemplateCipher& on_cpu() const { return *on_cpu_; }
  // Only with a key.
  const Offload<DeviceTemplateKey>& on_gpus() const { return *on_gpus_; }

 private:
  void run_on_gpus(const mlwe::TemplateBatch& batch) const;

  std::unique_ptr<mlwe::CpuTemplateCipher> on_cpu_;
  std::optional<Offload<DeviceTemplateKey>> on_gpus_;
};

}  // namespace faceveil::host
