// Random pictures, and a comparison of faces within the tolerance that the back ends have.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "host/detect/yunet/detector.hpp"
#include "host/detect/yunet/network_builder.hpp"
#include "tests/support/random.hpp"

namespace faceveil::test {

using host::yunet::Face;
using kernels::yunet::View;

// Low enough for every anchor of a synthetic network.
inline constexpr float kAnyScore = 1e-4F;

// Its planes have no spare byte, so that a sanitizer sees any overrun.
struct Picture {
  Picture(int columns, int rows, unsigned seed = 1) : width(columns), height(rows) {
    std::mt19937 random(seed);
    for (int i = 0; i < 3; ++i)
      planes[i] = random_bytes(std::size_t{1} * (width >> (i > 0)) * (height >> (i > 0)), random);
  }

  // From (x, y), in steps of (dx, dy) along a row; `turn` is -1 for a mirror image.
  View view(int columns, int rows, double x = 0, double y = 0, double dx = 1, double dy = 0,
            int turn = 1) const {
    View made = {{}, kernels::yunet::Colours::LimitedYuv, columns, rows};
    const auto fixed = [](double value) { return static_cast<int>(value * kernels::yunet::kOne); };
    for (int i = 0; i < 3; ++i) {
      const int scale = i > 0 ? 2 : 1;
      made.planes[i] = {planes[i].data(),  width / scale,    width / scale, height / scale,
                        fixed(x / scale),  fixed(y / scale), fixed(dx),     fixed(dy),
                        fixed(-dy * turn), fixed(dx * turn)};
    }
    return made;
  }

  int width, height;
  std::vector<std::uint8_t> planes[3];
};

// Boxes and landmarks may differ by a thousandth of the face's size, and scores by 0.0001.
inline testing::AssertionResult are_alike(std::span<const Face> got, std::span<const Face> wanted) {
  if (got.size() != wanted.size())
    return testing::AssertionFailure() << got.size() << " faces for " << wanted.size();
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Face &a = got[i], &b = wanted[i];
    const auto near = [&](float x, float y) {
      return std::abs(x - y) <= 1e-3F * std::max({b.width, b.height, 8.0F});
    };
    if (std::abs(a.score - b.score) <= 1e-4F && near(a.x, b.x) && near(a.y, b.y) &&
        near(a.width, b.width) && near(a.height, b.height) &&
        std::ranges::equal(a.landmarks, b.landmarks, near)) {
      continue;
    }
    return testing::AssertionFailure() << "face " << i << " scores " << a.score << " at " << a.x
                                       << ", for " << b.score << " at " << b.x;
  }
  return testing::AssertionSuccess();
}

}  // namespace faceveil::test
