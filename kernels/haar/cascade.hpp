// Haar cascades as flat tables, and the arithmetic that every back end must do on them.
//
// A level is a picture, shrunk. Windows lie on it in a grid. A window's contrast is
// sqrt(n * sum of squares - sum^2) over the n pixels inside its border. It is a hit if it is not
// flat, passes every stage, and is not skipped; a window is skipped if its left neighbour was
// neither flat nor skipped and failed the first stage. That rule is cv::CascadeClassifier's, and
// neighbour counts depend on it.
//
// All sums are integers, so their order is free. The floating-point steps are conversions, a square
// root and a product, each correctly rounded, with no addition for a compiler to fuse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/common/instruction_set.hpp"

namespace faceveil::kernels::haar {

inline constexpr int kMinWindow = 3, kMaxWindow = 32;
inline constexpr int kMaxPictureSide = 8192;
inline constexpr int kRects = 3;

struct Rect {
  std::uint8_t x, y, width, height;

  bool operator==(const Rect&) const = default;
};

// It fires if float(sum of weight * pixels in rect) < threshold * contrast. The sum is within
// 3 * 128 * 32 * 32 * 255 < 2^27.
struct alignas(8) Node {
  Rect rects[kRects];
  std::int8_t weights[kRects];  // 0 for a rectangle that is not used
  std::uint8_t padding;
  float threshold;
  std::int32_t vote;

  bool operator==(const Node&) const = default;
};

// Gives the vote of the first of its nodes that fires, or 0.
struct Tree {
  std::uint32_t first_node, nodes;

  bool operator==(const Tree&) const = default;
};

// Passes if the votes of its trees add up to the threshold. No choice of votes overflows.
struct Stage {
  std::uint32_t first_tree, trees;
  std::int32_t threshold;

  bool operator==(const Stage&) const = default;
};

struct Cascade {
  int width = 0, height = 0;  // of the window
  std::vector<Stage> stages;
  std::vector<Tree> trees;
  std::vector<Node> nodes;

  bool operator==(const Cascade&) const = default;
};

// A view of grey pixels. Nothing outside its rows is read.
struct Picture {
  const std::uint8_t* pixels = nullptr;
  std::ptrdiff_t stride = 0;
  int width = 0, height = 0;
};

struct Level {
  int width, height;  // no larger than the picture
  int step;           // between windows: 1 or 2

  constexpr int columns(int window_width) const { return places(width - window_width); }
  constexpr int rows(int window_height) const { return places(height - window_height); }
  constexpr int places(int slack) const { return slack < 0 ? 0 : slack / step + 1; }
};

// Along one axis, a level's pixel is `weight` 256ths of source pixel `second`, and the rest of
// `first`. These are the taps of OpenCV's INTER_LINEAR_EXACT.
struct Tap {
  int first, second, weight;
};

// For 0 <= index < to <= from. Pixel centres line up, so the position is a fraction over 2 * to.
constexpr Tap tap(int index, int from, int to) {
  const unsigned position = (2 * index + 1) * from - to, unit = 2 * to;
  const int first = static_cast<int>(position / unit);
  const unsigned scaled = position % unit * 256 + to;
  const int weight = static_cast<int>(scaled / unit);
  // Halves round to even.
  return {first, first + 1 < from ? first + 1 : first, scaled % unit == 0 ? weight & ~1 : weight};
}

// The level's pixel at two taps. It is rounded once, so either axis may go first.
constexpr int sample(const Picture& picture, const Tap& x, const Tap& y) {
  const std::uint8_t* upper = picture.pixels + y.first * picture.stride;
  const std::uint8_t* lower = picture.pixels + y.second * picture.stride;
  const int left = upper[x.first] * (256 - y.weight) + lower[x.first] * y.weight;
  const int right = upper[x.second] * (256 - y.weight) + lower[x.second] * y.weight;
  return (left * (256 - x.weight) + right * x.weight + (1 << 15)) >> 16;
}

constexpr int inner_pixels(int window_width, int window_height) {
  return (window_width - 2) * (window_height - 2);
}

// A window is flat unless its contrast is above this: a standard deviation of 10 grey levels.
constexpr float flat_contrast(int inner) { return static_cast<float>(10 * inner); }

// The skipping rule for up to 32 windows of a row, a bit each. `failed` marks those that are not
// flat and fail the first stage. Bit 0 of the result is `first_skipped`, and the bit after the last
// window is `first_skipped` for the windows that follow.
constexpr std::uint64_t skipped(std::uint64_t failed, std::uint64_t first_skipped) {
  constexpr std::uint64_t kEven = 0x5555'5555'5555'5555;
  // In a run of failures, the first and every second one after it are visited. Adding a run's
  // lowest bit clears the run, which tells those that start on an even bit from the others.
  const std::uint64_t runs = failed & ~first_skipped;
  const std::uint64_t odd_runs = runs & (runs + (runs & ~(runs << 1) & kEven));
  return (runs & (odd_runs ^ kEven)) << 1 | first_skipped;
}

// Some rows of windows on one level. Rows that a cascade's window does not fit are left out for it.
struct Band {
  Picture picture;
  Level level;
  int first_row, rows;
  std::span<const int> cascades;  // by their place in the loaded set
};

struct Hit {
  int slot;  // the cascade's place in Band::cascades
  int row, column;
};

// A set of valid cascades, in the form that a CPU back end likes.
class CpuCascades {
 public:
  virtual ~CpuCascades() = default;

  // Appends the hits, in any order.
  virtual void scan(const Band& band, std::vector<Hit>& hits) const = 0;
};

std::unique_ptr<CpuCascades> load_on_cpu(InstructionSet set, std::span<const Cascade> cascades);

}  // namespace faceveil::kernels::haar
