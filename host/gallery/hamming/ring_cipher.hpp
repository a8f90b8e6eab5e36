// The masked protocol's work in idface's ring, on an engine's back ends.
#pragma once

#include "faceveil/engine.hpp"
#include "host/gallery/idface/device_key.hpp"

namespace faceveil::host {

// Each call is CpuScheme's, for a batch. Threads may share it.
class RingCipher {
 public:
  using Ciphertext = kernels::idface::Ciphertext;
  using Extract = kernels::idface::Extract;

  RingCipher(Engine& engine, const kernels::idface::Key& key);

  // Draws a coin for each.
  void encrypt(std::span<Ciphertext> ciphertexts) const;
  // From one product to the next, `source` rises by 0 or 1.
  void extract(std::span<const kernels::idface::InnerProduct> products,
               std::span<const Ciphertext> sources, std::span<Extract* const> out) const;
  // On the CPU, which needs less time for it than for a copy to a GPU.
  std::uint32_t phase(const Extract& extract) const { return on_cpu_->phase(extract); }

 private:
  std::unique_ptr<kernels::idface::CpuScheme> on_cpu_;
  Offload<idface::DeviceKey> on_gpus_;
};

}  // namespace faceveil::host
