// YuNet on the cards: what is copied, where it lies, and what is wiped.
#pragma once

#include "host/runtime/scheduler.hpp"
#include "kernels/yunet/cuda.hpp"

namespace faceveil::host::yunet {

using kernels::yunet::Anchor;
using kernels::yunet::Network;
using kernels::yunet::View;

// Weights in a GPU's memory. They must outlive their work.
class DeviceNetwork {
 public:
  DeviceNetwork(Device& device, const Network& network);

  // `input` is a PlacedView for each, and then their pixels. `output` gets the number of candidates
  // in its first word, and from its second Anchor on as many of them as fit.
  [[nodiscard]] Completion submit(kernels::yunet::cuda::Shape shape,
                                  std::span<const std::uint8_t> input, float floor,
                                  std::span<Anchor> output) const;

 private:
  Device& device_;
  std::vector<kernels::yunet::Unit> units_;
  DeviceBuffer weights_;
};

// For each view, what run_on_cpu gives. Views of one size share their launches. Throws DeviceError.
std::vector<std::vector<Anchor>> run_on_gpus(std::span<const std::unique_ptr<DeviceNetwork>> gpus,
                                             std::size_t turn, BufferPool& pool,
                                             std::span<const View> views, float floor);

SelfTest self_test();

}  // namespace faceveil::host::yunet
