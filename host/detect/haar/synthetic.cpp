#include "host/detect/haar/synthetic.hpp"

#include <algorithm>
#include <random>

namespace faceveil::host::haar {
namespace {

using namespace kernels::haar;

// The standard's distributions differ between libraries; its engines do not.
class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

 private:
  std::mt19937 engine_;
};

Rect rect(int x, int y, int width, int height) {
  return {static_cast<std::uint8_t>(x), static_cast<std::uint8_t>(y),
          static_cast<std::uint8_t>(width), static_cast<std::uint8_t>(height)};
}

// A box of equal cells, less some of them, so that an even grey gives 0.
Node random_node(Random& random, int width, int height) {
  constexpr int kCells[][2] = {{2, 1}, {1, 2}, {3, 1}, {1, 3}, {3, 3}, {2, 2}};
  const auto [across, down] = kCells[random.between(0, 5)];
  const int w = random.between(1, width / across), h = random.between(1, height / down);
  const int x = random.between(0, width - across * w), y = random.between(0, height - down * h);
  Node node = {
      .rects = {rect(x, y, across * w, down * h), rect(x + across / 2 * w, y + down / 2 * h, w, h)},
      .weights = {-1, static_cast<std::int8_t>(across * down)},
      .threshold = static_cast<float>(random.between(-100, 100)) / 16384,
      .vote = random.between(-1000, 1000)};
  if (across == 2 && down == 2) {
    node.rects[2] = rect(x, y, w, h);
    node.weights[1] = node.weights[2] = 2;
  }
  if (random.between(0, 1) == 1) {
    for (std::int8_t& weight : node.weights) weight = static_cast<std::int8_t>(-weight);
  }
  return node;
}

}  // namespace

Cascade synthetic_cascade(std::uint32_t seed, int width, int height, int stages) {
  Random random(seed);
  Cascade cascade = {width, height};
  for (int s = 0; s < stages; ++s) {
    Stage stage = {.first_tree = static_cast<std::uint32_t>(cascade.trees.size()),
                   .trees = static_cast<std::uint32_t>(4 + 7 * s),
                   .threshold = -100 * (s + 1)};
    for (std::uint32_t t = 0; t < stage.trees; ++t) {
      const int nodes = random.between(1, 3);
      cascade.trees.push_back(
          {static_cast<std::uint32_t>(cascade.nodes.size()), static_cast<std::uint32_t>(nodes)});
      for (int n = 0; n < nodes; ++n) {
        // A node fires half the time, so this adds up to the mean of the votes.
        stage.threshold +=
            cascade.nodes.emplace_back(random_node(random, width, height)).vote / (2 << n);
      }
    }
    cascade.stages.push_back(stage);
  }
  return cascade;
}

std::vector<std::uint8_t> synthetic_pixels(std::uint32_t seed, int width, int height) {
  constexpr int kPatch = 37;
  Random random(seed);
  std::vector<std::uint8_t> pixels;
  pixels.reserve(static_cast<std::size_t>(width) * height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int kind = (x / kPatch + 2 * (y / kPatch)) % 4;
      const int noise = random.between(0, 255);
      // The grey's standard deviation is close to the least that is searched.
      pixels.push_back(kind == 3 ? 200 + noise % 35 : kind == 1 ? noise / 128 * 255 : noise);
    }
  }
  return pixels;
}

}  // namespace faceveil::host::haar
