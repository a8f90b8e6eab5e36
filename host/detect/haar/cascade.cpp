#include "host/detect/haar/cascade.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <limits>

#include "faceveil/error.hpp"

namespace faceveil::host::haar {
namespace {

using namespace kernels::haar;

void require(bool condition, const char* fault) {
  if (!condition) throw Error(fault);
}

void validate(const Node& node, const Cascade& cascade) {
  for (const Rect& rect : node.rects) {
    require(rect.x + rect.width <= cascade.width && rect.y + rect.height <= cascade.height,
            "a rectangle reaches outside the window");
  }
  require(std::isfinite(node.threshold), "a threshold is not a finite number");
}

struct Header {
  std::array<char, 8> magic;
  std::int32_t width, height;
  std::uint32_t stages, trees, nodes;
};
constexpr std::array<char, 8> kMagic = {'f', 'v', 'h', 'a', 'a', 'r', '0', '1'};

template <class T>
void write(std::ostream& file, std::span<const T> items) {
  file.write(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

template <class T>
std::vector<T> read(std::istream& file, std::size_t count) {
  require(count <= kMaxNodes, "a table is too large");
  std::vector<T> items(count);
  file.read(reinterpret_cast<char*>(items.data()), count * sizeof(T));
  require(file.good(), "it is cut short");
  return items;
}

}  // namespace

void validate(const Cascade& cascade) {
  require(std::min(cascade.width, cascade.height) >= kMinWindow &&
              std::max(cascade.width, cascade.height) <= kMaxWindow,
          "the window is too small or too large");
  require(!cascade.stages.empty(), "there are no stages");
  require(cascade.nodes.size() <= kMaxNodes, "there are too many nodes");

  std::size_t trees = 0, nodes = 0;
  for (const Stage& stage : cascade.stages) {
    require(
        stage.first_tree == trees && stage.trees > 0 && stage.trees <= cascade.trees.size() - trees,
        "the stages do not take the trees in order");
    std::int64_t reach = 0;
    for (const Tree& tree : std::span(cascade.trees).subspan(trees, stage.trees)) {
      require(
          tree.first_node == nodes && tree.nodes > 0 && tree.nodes <= cascade.nodes.size() - nodes,
          "the trees do not take the nodes in order");
      std::int64_t largest = 0;
      for (const Node& node : std::span(cascade.nodes).subspan(nodes, tree.nodes)) {
        validate(node, cascade);
        largest = std::max(largest, std::abs(std::int64_t{node.vote}));
      }
      reach += largest;
      nodes += tree.nodes;
    }
    require(reach <= std::numeric_limits<std::int32_t>::max(), "a stage's votes could overflow");
    trees += stage.trees;
  }
  require(trees == cascade.trees.size() && nodes == cascade.nodes.size(),
          "some trees or nodes belong to no stage");
}

Cascade mirrored(Cascade cascade) {
  for (Node& node : cascade.nodes) {
    for (Rect& rect : node.rects) rect.x = cascade.width - rect.x - rect.width;
  }
  return cascade;
}

void save_flat(const Cascade& cascade, const std::filesystem::path& path) {
  const Header header = {kMagic,
                         cascade.width,
                         cascade.height,
                         static_cast<std::uint32_t>(cascade.stages.size()),
                         static_cast<std::uint32_t>(cascade.trees.size()),
                         static_cast<std::uint32_t>(cascade.nodes.size())};
  std::ofstream file(path, std::ios::binary);
  write<Header>(file, {&header, 1});
  write<Stage>(file, cascade.stages);
  write<Tree>(file, cascade.trees);
  write<Node>(file, cascade.nodes);
  if (!file.flush()) throw Error(fmt::format("cannot write {}", path.string()));
}

Cascade load_flat(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("cannot read {}", path.string()));
  try {
    const Header header = read<Header>(file, 1).front();
    require(header.magic == kMagic, "it does not start like one");
    Cascade cascade = {header.width, header.height, read<Stage>(file, header.stages),
                       read<Tree>(file, header.trees), read<Node>(file, header.nodes)};
    require(file.peek() == std::ifstream::traits_type::eof(), "it goes on after its tables");
    validate(cascade);
    return cascade;
  } catch (const Error& fault) {
    throw Error(fmt::format("{} is not a flat cascade: {}", path.string(), fault.what()));
  }
}

}  // namespace faceveil::host::haar
