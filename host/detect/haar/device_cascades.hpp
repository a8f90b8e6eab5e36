// Haar cascades on one card: what is copied, where it lies, and what is wiped.
#pragma once

#include "host/runtime/device.hpp"
#include "kernels/haar/cuda.hpp"

namespace faceveil::host::haar {

// They must outlive their work.
class DeviceCascades {
 public:
  // At least one, and all valid.
  DeviceCascades(Device& device, std::span<const kernels::haar::Cascade> cascades);

  Device& device() const { return device_; }
  // `input` is so many grids and then their pictures. Each tile gets kGpuTileRows marks.
  [[nodiscard]] Completion submit(std::span<const std::uint8_t> input, std::uint32_t grids,
                                  std::span<kernels::haar::Marks> marks) const;

 private:
  struct Joined;
  DeviceCascades(Device& device, const Joined& joined);

  Device& device_;
  DeviceBuffer memory_;
  kernels::haar::cuda::CascadeTables tables_;
};

}  // namespace faceveil::host::haar
