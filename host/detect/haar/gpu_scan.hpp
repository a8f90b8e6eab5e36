// Cuts passes into chunks of tiles, keeps the GPUs' streams fed with them, and reads the marks.
#pragma once

#include "host/detect/haar/device_cascades.hpp"
#include "host/detect/haar/plan.hpp"
#include "host/runtime/scheduler.hpp"

namespace faceveil::host::haar {

// Throws DeviceError. Whatever it throws, the GPUs have let go of its memory.
PassHits scan_on_gpus(std::span<const std::unique_ptr<DeviceCascades>> gpus, std::size_t turn,
                      BufferPool& pool, std::span<const kernels::haar::Cascade> cascades,
                      std::span<const Pass> passes);

SelfTest self_test();

}  // namespace faceveil::host::haar
