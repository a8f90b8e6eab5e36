#include "host/detect/yunet/device_network.hpp"

#include <algorithm>

namespace faceveil::host::yunet {

namespace net = kernels::yunet;

DeviceNetwork::DeviceNetwork(Device& device, const Network& network)
    : device_(device),
      units_(network.units),
      weights_(device, std::as_bytes(std::span(network.weights)), Contents::Public) {}

Completion DeviceNetwork::submit(net::cuda::Shape shape, std::span<const std::uint8_t> input,
                                 float floor, std::span<Anchor> output) const {
  // Maps that only the next unit reads take turns in two places. The others follow those.
  std::size_t passing = 0, floats = 0;
  for (const net::Unit& unit : units_) {
    if (unit.streams) passing = std::max(passing, shape.map_floats(unit));
    floats += unit.streams ? 0 : shape.map_floats(unit);
  }
  floats += 2 * passing;
  const std::size_t pixels = std::size_t{1} * shape.views * shape.width * shape.height;
  StreamLease lease(device_, input.size() + 4 * (pixels + floats) + output.size_bytes());

  // All of it shows the faces.
  using enum Contents;
  const std::uint8_t* there = lease.input(input.data(), input.size(), Secret);
  auto* pictures = lease.take<std::uint32_t>(pixels, Secret);
  float* memory = lease.take<float>(floats, Secret);
  Anchor* found = lease.output(output.data(), output.size(), Secret);
  cuda::fill(found, 0, sizeof *found, lease.stream());

  lease.launch(net::cuda::make_views, shape, reinterpret_cast<const net::cuda::PlacedView*>(there),
               there + shape.views * sizeof(net::cuda::PlacedView), pictures);
  std::vector<const float*> maps;
  for (float* next = memory + 2 * passing; const net::Unit& unit : units_) {
    float* map = unit.streams ? memory + maps.size() % 2 * passing
                              : std::exchange(next, next + shape.map_floats(unit));
    const void* source =
        unit.input == net::Input::Stem ? static_cast<const void*>(pictures) : maps[unit.source];
    lease.launch(net::cuda::run_unit, shape, unit, weights_.at<float>(), source,
                 unit.input == net::Input::Merged ? maps[unit.coarser] : nullptr, map);
    maps.push_back(map);
    if (!unit.is_head) continue;
    lease.launch(net::cuda::select_anchors, shape, unit.shift, map, floor, found + 1,
                 reinterpret_cast<std::uint32_t*>(found), output.size() - 1);
  }
  return lease.finish();
}

}  // namespace faceveil::host::yunet
