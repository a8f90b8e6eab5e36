// Takes from a decoded picture what players do not show: its cropped edges, and what lies under its
// transparency.
#pragma once

#include <optional>

#include "pipeline/io/demuxer.hpp"
#include "pipeline/picture/transparency.hpp"

namespace faceveil {

class VisiblePart {
 public:
  explicit VisiblePart(const av::Demuxer& file);

  // The picture is in a sealable format.
  av::Picture of(av::Picture picture);

  // What became of the latest alpha, in words; empty if all pictures were opaque.
  std::string_view loss() const { return loss_; }

 private:
  std::optional<av::Crop> crop_;
  Backdrop backdrop_;
  bool may_have_filler_;  // in place of alpha
  std::string_view loss_;
};

}  // namespace faceveil
