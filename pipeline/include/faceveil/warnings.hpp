// What every program that conceals faces should tell its user.
#pragma once

#include <string>

#include "faceveil/video.hpp"

namespace faceveil {

inline void warn_of_mask(Mask mask, const std::function<void(const std::string&)>& warn) {
  if (mask != Mask::Blur && mask != Mask::Pixelate) return;
  warn(
      "blur and pixelate are made from the face, and can let it be recognised; the solid mask "
      "cannot");
}

inline void warn_if_faceless(const std::filesystem::path& input, const VideoSummary& summary,
                             const std::function<void(const std::string&)>& warn) {
  if (summary.faces == 0)
    warn(display_name(input) + ": no face was found, so nothing is concealed");
}

}  // namespace faceveil
