#include "host/detect/haar/device_cascades.hpp"

namespace faceveil::host::haar {

using namespace kernels::haar;

// The tables of all cascades as one block of bytes, and where each array starts in it.
struct DeviceCascades::Joined {
  explicit Joined(std::span<const Cascade> cascades) {
    std::vector<kernels::haar::cuda::CascadeEntry> all_entries;
    Cascade all;
    for (const Cascade& cascade : cascades) {
      all_entries.push_back({cascade.width, cascade.height,
                             static_cast<std::uint32_t>(all.stages.size()),
                             static_cast<std::uint32_t>(cascade.stages.size())});
      for (const Stage& stage : cascade.stages) {
        all.stages.emplace_back(stage).first_tree += all.trees.size();
      }
      for (const Tree& tree : cascade.trees) {
        all.trees.emplace_back(tree).first_node += all.nodes.size();
      }
      all.nodes.insert(all.nodes.end(), cascade.nodes.begin(), cascade.nodes.end());
    }
    entries = add(std::as_bytes(std::span(all_entries)));
    stages = add(std::as_bytes(std::span(all.stages)));
    trees = add(std::as_bytes(std::span(all.trees)));
    nodes = add(std::as_bytes(std::span(all.nodes)));
  }

  std::size_t add(std::span<const std::byte> array) {
    const std::size_t start = bytes.size();
    bytes.insert(bytes.end(), array.begin(), array.end());
    bytes.resize(Device::aligned(bytes.size()));
    return start;
  }

  std::vector<std::byte> bytes;
  std::size_t entries, stages, trees, nodes;
};

DeviceCascades::DeviceCascades(Device& device, std::span<const Cascade> cascades)
    : DeviceCascades(device, Joined(cascades)) {}

DeviceCascades::DeviceCascades(Device& device, const Joined& joined)
    : device_(device),
      memory_(device, joined.bytes, Contents::Public),
      tables_{memory_.at<kernels::haar::cuda::CascadeEntry>(joined.entries),
              memory_.at<Stage>(joined.stages), memory_.at<Tree>(joined.trees),
              memory_.at<Node>(joined.nodes)} {}

Completion DeviceCascades::submit(std::span<const std::uint8_t> input, std::uint32_t grids,
                                  std::span<Marks> marks) const {
  StreamLease lease(device_, input.size() + marks.size_bytes());
  // The pictures show the faces.
  const std::uint8_t* there = lease.input(input.data(), input.size(), Contents::Secret);
  lease.launch(kernels::haar::cuda::scan_tiles, tables_, reinterpret_cast<const TileGrid*>(there),
               grids, there + grids * sizeof(TileGrid),
               lease.output(marks.data(), marks.size(), Contents::Secret),
               marks.size() / kGpuTileRows);
  return lease.finish();
}

}  // namespace faceveil::host::haar
