// Pictures, cascades and expected hits that need no file.
#pragma once

#include <cstdint>
#include <ostream>
#include <vector>

#include "host/detect/haar/detector.hpp"
#include "host/detect/haar/synthetic.hpp"

namespace faceveil::host::haar {

inline void PrintTo(const Box& box, std::ostream* out) {
  *out << box.width << 'x' << box.height << '+' << box.x << '+' << box.y;
}

// Its pixels fill their allocation, so that a sanitizer sees any read outside them.
struct Image {
  Image(int columns, int rows, std::uint32_t seed = 1)
      : width(columns), height(rows), pixels(synthetic_pixels(seed, columns, rows)) {}

  Picture view() const { return region(0, 0, width, height); }
  Picture region(int x, int y, int columns, int rows) const {
    return {pixels.data() + y * width + x, width, columns, rows};
  }

  int width, height;
  std::vector<std::uint8_t> pixels;
};

// The usual window, the largest, an odd one, and a tiny one with a single stage.
inline std::vector<Cascade> assorted_cascades() {
  return {synthetic_cascade(2, 20, 20, 8), synthetic_cascade(3, 32, 32, 6),
          synthetic_cascade(4, 15, 27, 7), synthetic_cascade(5, 4, 5, 1)};
}

// Passes every window that is not flat.
inline Cascade pass_all(int width, int height) {
  Cascade cascade = synthetic_cascade(6, width, height, 2);
  for (auto& stage : cascade.stages) stage.threshold = INT32_MIN;
  return cascade;
}

inline std::vector<Hits> find_on(Backend backend, const std::vector<Cascade>& cascades,
                                 const std::vector<Search>& searches) {
  Engine engine({.backend = backend});
  return Detector(engine, cascades).find(searches);
}

inline std::size_t count(const std::vector<Hits>& found) {
  std::size_t total = 0;
  for (const Hits& hits : found) {
    for (const auto& boxes : hits) total += boxes.size();
  }
  return total;
}

}  // namespace faceveil::host::haar
