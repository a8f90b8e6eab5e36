// Spreads idface's work over an engine's GPUs: what stays on them, and what is streamed.
#pragma once

#include <mutex>

#include "host/gallery/idface/device_key.hpp"
#include "host/gallery/idface/scan.hpp"
#include "host/runtime/in_flight_queue.hpp"

namespace faceveil::host::idface {

// Threads may share it. Its calls throw DamagedColumn.
class GpuScanner {
 public:
  GpuScanner(Scheduler& scheduler, const kernels::idface::Key& key);

  // Returns how many are finished, from the first. The CPU must do the others.
  std::size_t add_zeros(std::span<const kernels::idface::Coin> coins,
                        std::span<Ciphertext> ciphertexts) const;

  // Keeps as many of these blocks on the GPUs as fit, and no others.
  void hold(std::span<const Block> blocks, std::size_t columns);

  // Of a block that is not held, only the columns that the probes need are sent. Returns false if
  // the CPU must do all of it.
  bool run(const Scan& scan);

 private:
  struct Pass;

  void run_passes(const Scan& scan);
  void run_pass(const Pass& pass, InFlightQueue& queue);
  void launch(const Pass& pass, const DeviceKey& card, std::span<const std::size_t> blocks,
              bool streamed, InFlightQueue& queue);

  std::mutex mutex_;
  Offload<DeviceKey> cards_;
};

}  // namespace faceveil::host::idface
