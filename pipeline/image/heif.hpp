// What a HEIC or AVIF file says of its main picture. libheif applies some of that to the colours
// and not to the alpha, or only at 8 bits, so faceveil applies it instead.
#pragma once

#include <optional>
#include <vector>

#include "pipeline/image/kind.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil::image {

class HeifProperties {
 public:
  // Borrows the bytes. Any other file has no properties.
  explicit HeifProperties(Bytes file);

  // The crop comes first.
  std::optional<Rect> crop(Size coded) const;
  Orientation orientation() const;
  bool is_premultiplied() const { return is_premultiplied_; }
  // The primaries and the transfer function, as ITU-T H.273 numbers them.
  std::optional<std::pair<int, int>> colour_codes() const;

  // A copy in which nothing is cropped, turned or mirrored; empty if nothing is.
  std::vector<std::uint8_t> untransformed_file() const;

 private:
  Bytes file_;
  std::string_view clap_, irot_, imir_, nclx_;
  std::vector<std::string_view> transforms_;  // where any picture is given one
  bool is_premultiplied_ = false;
};

}  // namespace faceveil::image
