#include "pipeline/picture/orientation.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace faceveil {
namespace {

constexpr Size kStored = {100, 60};
constexpr Rect kRect = {1, 2, 10, 20};

TEST(Orientation, MovesRectanglesAsExifDefines) {
  const Rect upright[] = {{1, 2, 10, 20}, {89, 2, 10, 20}, {89, 38, 10, 20}, {1, 38, 10, 20},
                          {2, 1, 20, 10}, {38, 1, 20, 10}, {38, 89, 20, 10}, {2, 89, 20, 10}};
  for (std::uint8_t code = 1; code <= 8; ++code) {
    const Orientation orientation = Orientation::from_exif(code);
    EXPECT_EQ(orientation.to_upright(kRect, kStored), upright[code - 1]) << int{code};
    EXPECT_EQ(orientation.to_coded(upright[code - 1], kStored), kRect) << int{code};
  }
}

TEST(Orientation, SurvivesTheDisplayMatrix) {
  for (std::uint8_t code = 1; code <= 8; ++code) {
    const Orientation::Matrix matrix = Orientation::from_exif(code).matrix();
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(matrix.data());
    EXPECT_EQ(Orientation::from_matrix({bytes, sizeof matrix}).exif(), code);
  }
  EXPECT_EQ(Orientation::from_matrix({}).exif(), 1);
}

}  // namespace
}  // namespace faceveil
