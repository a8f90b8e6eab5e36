#include "host/detect/yunet/device_network.hpp"

#include <algorithm>

namespace faceveil::host::yunet {

namespace net = kernels::yunet;

DeviceNetwork::DeviceNetwork(Device& device, const Network& network)
    : device_(device),
      units_(network.units),
      weights_(device, std::as_bytes(std::span(network.weights)), Contents::Public) {}

// Maps that only the next unit reads take turns in two places. The others follow those.
DeviceNetwork::Scratch DeviceNetwork::scratch_for(Shape shape) const {
  Scratch scratch{.pixels = std::size_t{1} * shape.views * shape.width * shape.height};
  for (const net::Unit& unit : units_) {
    if (unit.streams) scratch.passing = std::max(scratch.passing, shape.map_floats(unit));
    scratch.floats += unit.streams ? 0 : shape.map_floats(unit);
  }
  scratch.floats += 2 * scratch.passing;
  return scratch;
}

std::size_t DeviceNetwork::room_for(std::span<const Shape> batches) const {
  std::size_t words = 0;
  for (const Shape shape : batches) {
    const Scratch scratch = scratch_for(shape);
    words = std::max(words, scratch.pixels + scratch.floats);
  }
  return 4 * words;
}

void DeviceNetwork::queue(StreamLease& lease, std::span<const Shape> batches,
                          const PlacedView* views, const std::uint8_t* pixels, float floor,
                          std::span<Anchor> found) const {
  auto* pictures = lease.take<std::uint32_t>(room_for(batches) / 4, Contents::Secret);
  cuda::fill(found.data(), 0, sizeof(Anchor), lease.stream());
  for (int first = 0; const Shape shape : batches) {
    const Scratch scratch = scratch_for(shape);
    auto* memory = reinterpret_cast<float*>(pictures + scratch.pixels);
    lease.launch(net::cuda::make_views, shape, views + first, pixels, pictures);
    std::vector<const float*> maps;
    for (float* next = memory + 2 * scratch.passing; const net::Unit& unit : units_) {
      float* map = unit.streams ? memory + maps.size() % 2 * scratch.passing
                                : std::exchange(next, next + shape.map_floats(unit));
      const void* source =
          unit.input == net::Input::Stem ? static_cast<const void*>(pictures) : maps[unit.source];
      lease.launch(net::cuda::run_unit, shape, unit, weights_.at<float>(), source,
                   unit.input == net::Input::Merged ? maps[unit.coarser] : nullptr, map);
      maps.push_back(map);
      if (!unit.is_head) continue;
      lease.launch(net::cuda::select_anchors, shape, first, unit.shift, map, floor,
                   found.data() + 1, reinterpret_cast<std::uint32_t*>(found.data()),
                   found.size() - 1);
    }
    first += shape.views;
  }
}

Completion DeviceNetwork::submit(Shape shape, std::span<const std::uint8_t> input, float floor,
                                 std::span<Anchor> output) const {
  StreamLease lease(device_, input.size() + room_for({&shape, 1}) + output.size_bytes());
  // All of it shows the faces.
  const std::uint8_t* there = lease.input(input.data(), input.size(), Contents::Secret);
  queue(lease, {&shape, 1}, reinterpret_cast<const PlacedView*>(there),
        there + shape.views * sizeof(PlacedView), floor,
        {lease.output(output.data(), output.size(), Contents::Secret), output.size()});
  return lease.finish();
}

}  // namespace faceveil::host::yunet
