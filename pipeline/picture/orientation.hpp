// How a coded picture is turned or mirrored to be shown, and where rectangles go when it is.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "faceveil/packet.hpp"

namespace faceveil {

struct Size {
  std::uint32_t width = 0, height = 0;
  bool operator==(const Size&) const = default;
};

// The upright picture is the coded one, first transposed and then mirrored, each only if set.
class Orientation {
 public:
  using Matrix = std::array<std::int32_t, 9>;  // MP4's display matrix

  Orientation() = default;
  // `code` is from 1 to 8.
  static Orientation from_exif(std::uint8_t code);
  // Takes the nearest right angle. Bytes that are no matrix mean upright.
  static Orientation from_matrix(std::span<const std::uint8_t> bytes);

  std::uint8_t exif() const;
  Matrix matrix() const;

  bool transposes() const { return transposes_; }
  bool mirrors_x() const { return mirrors_x_; }
  bool mirrors_y() const { return mirrors_y_; }

  // The one that turns the upright picture back into the coded one.
  Orientation inverse() const {
    return transposes_ ? Orientation(true, mirrors_y_, mirrors_x_) : *this;
  }

  Size upright(Size coded) const;
  // `rect` must lie inside its picture.
  Rect to_upright(Rect rect, Size coded) const;
  Rect to_coded(Rect rect, Size coded) const;

  bool operator==(const Orientation&) const = default;

 private:
  constexpr Orientation(bool transposes, bool mirrors_x, bool mirrors_y)
      : transposes_(transposes), mirrors_x_(mirrors_x), mirrors_y_(mirrors_y) {}

  Rect transposed(Rect rect) const;
  Rect mirrored(Rect rect, Size upright) const;

  bool transposes_ = false, mirrors_x_ = false, mirrors_y_ = false;
};

}  // namespace faceveil
