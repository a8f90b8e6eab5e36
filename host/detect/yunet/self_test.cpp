#include <algorithm>
#include <cmath>
#include <random>

#include "host/detect/yunet/device_network.hpp"
#include "host/detect/yunet/network_builder.hpp"
#include "kernels/yunet/reference.hpp"

namespace faceveil::host::yunet {

// A turned view that reaches past its picture, and is two tiles wide in the first unit.
static bool gives_the_references_anchors(Device& device) {
  using kernels::yunet::kOne;
  constexpr int kSide = 40;
  std::vector<std::uint8_t> pixels(std::size_t{kSide} * kSide);
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test is the same each time
  std::ranges::generate(pixels, std::mt19937(1));
  const kernels::yunet::Plane plane = {pixels.data(), kSide,    kSide,     kSide,       0, -kOne,
                                       kOne * 3 / 4,  kOne / 4, -kOne / 4, kOne * 3 / 4};
  const View view = {{plane, plane, plane}, kernels::yunet::Colours::LimitedYuv, 64, 32};
  const Network network = synthetic_network(1);
  const auto loaded = std::make_unique<DeviceNetwork>(device, network);
  BufferPool pool(Contents::Public);
  const auto agree = [](const Anchor& a, const Anchor& b) {
    return a.shift == b.shift && a.row == b.row && a.column == b.column &&
           std::ranges::equal(a.values, b.values, [](float x, float y) {
             return std::abs(x - y) < 1e-3F * (1 + std::abs(y));
           });
  };
  return std::ranges::equal(run_on_gpus({&loaded, 1}, 0, pool, {&view, 1}, -INFINITY)[0],
                            kernels::yunet::reference::run(network, view, -INFINITY), agree);
}

SelfTest self_test() { return {"YuNet", gives_the_references_anchors}; }

}  // namespace faceveil::host::yunet
