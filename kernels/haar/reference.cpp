#include "kernels/haar/reference.hpp"

#include <algorithm>
#include <cmath>

namespace faceveil::kernels::haar::reference {
namespace {

// At (x, y), the sum of all values above and to the left. It may wrap; a window's sum does not.
class Integral {
 public:
  void reset(int width, int height) {
    stride_ = width + 1;
    sums_.assign(stride_ * (height + 1), 0);
  }

  // In reading order.
  void add(int x, int y, std::uint32_t value) {
    sums_[(y + 1) * stride_ + x + 1] = value + at(x, y + 1) + at(x + 1, y) - at(x, y);
  }

  std::int32_t sum(int x, int y, int width, int height) const {
    return static_cast<std::int32_t>(at(x + width, y + height) - at(x, y + height) -
                                     at(x + width, y) + at(x, y));
  }

 private:
  std::uint32_t at(int x, int y) const { return sums_[y * stride_ + x]; }

  std::size_t stride_ = 0;
  std::vector<std::uint32_t> sums_;
};

// The rows of a level that a band's windows cover.
struct Strip {
  void fill(const Band& band, int window_height) {
    const Level& level = band.level;
    const int top = band.first_row * level.step;
    const int height = std::min((band.rows - 1) * level.step + window_height, level.height - top);
    pixels.reset(level.width, height);
    squares.reset(level.width, height);
    for (int y = 0; y < height; ++y) {
      const Tap down = tap(top + y, band.picture.height, level.height);
      for (int x = 0; x < level.width; ++x) {
        const int pixel = sample(band.picture, tap(x, band.picture.width, level.width), down);
        pixels.add(x, y, pixel);
        squares.add(x, y, pixel * pixel);
      }
    }
  }

  Integral pixels, squares;
};

class Window {
 public:
  Window(const Cascade& cascade, const Strip& strip, int x, int y)
      : cascade_(cascade), pixels_(strip.pixels), x_(x), y_(y) {
    const int width = cascade.width - 2, height = cascade.height - 2;
    const std::int64_t sum = strip.pixels.sum(x + 1, y + 1, width, height);
    const std::int64_t squares = strip.squares.sum(x + 1, y + 1, width, height);
    contrast_ = std::sqrt(static_cast<float>(width * height * squares - sum * sum));
  }

  bool flat() const {
    return contrast_ <= flat_contrast(inner_pixels(cascade_.width, cascade_.height));
  }

  std::size_t stages_passed() const {
    return std::ranges::find_if_not(cascade_.stages, [&](const Stage& s) { return passes(s); }) -
           cascade_.stages.begin();
  }

 private:
  bool passes(const Stage& stage) const {
    std::int32_t votes = 0;
    for (const Tree& tree : std::span(cascade_.trees).subspan(stage.first_tree, stage.trees)) {
      votes += vote(tree);
    }
    return votes >= stage.threshold;
  }

  std::int32_t vote(const Tree& tree) const {
    for (const Node& node : std::span(cascade_.nodes).subspan(tree.first_node, tree.nodes)) {
      if (fires(node)) return node.vote;
    }
    return 0;
  }

  bool fires(const Node& node) const {
    std::int32_t value = 0;
    for (int i = 0; i < kRects; ++i) {
      const Rect& rect = node.rects[i];
      value += node.weights[i] * pixels_.sum(x_ + rect.x, y_ + rect.y, rect.width, rect.height);
    }
    return static_cast<float>(value) < node.threshold * contrast_;
  }

  const Cascade& cascade_;
  const Integral& pixels_;
  int x_, y_;
  float contrast_;
};

class Cascades final : public CpuCascades {
 public:
  explicit Cascades(std::span<const Cascade> cascades)
      : cascades_(cascades.begin(), cascades.end()) {}

  void scan(const Band& band, std::vector<Hit>& hits) const override {
    int tallest = 0;
    for (const int index : band.cascades) tallest = std::max(tallest, cascades_[index].height);
    thread_local Strip strip;
    strip.fill(band, tallest);

    const Level& level = band.level;
    for (int slot = 0; slot < std::ssize(band.cascades); ++slot) {
      const Cascade& cascade = cascades_[band.cascades[slot]];
      const int end = std::min(band.first_row + band.rows, level.rows(cascade.height));
      for (int row = band.first_row; row < end; ++row) {
        for (int column = 0; column < level.columns(cascade.width); ++column) {
          const Window window(cascade, strip, column * level.step,
                              (row - band.first_row) * level.step);
          if (window.flat()) continue;
          const std::size_t passed = window.stages_passed();
          if (passed == cascade.stages.size()) hits.push_back({slot, row, column});
          if (passed == 0) ++column;
        }
      }
    }
  }

 private:
  std::vector<Cascade> cascades_;
};

}  // namespace

std::unique_ptr<CpuCascades> load_cascades(std::span<const Cascade> cascades) {
  return std::make_unique<Cascades>(cascades);
}

}  // namespace faceveil::kernels::haar::reference
