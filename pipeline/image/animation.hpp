// The animations that FFmpeg cannot read, or not as viewers show them.
#pragma once

#include <memory>
#include <vector>

#include "pipeline/image/image.hpp"

namespace faceveil::image {

class Animation {
 public:
  // Both borrow the bytes, and throw Error. The first is for WebP and GIF.
  static std::unique_ptr<Animation> of(const Image& first, Bytes file, const std::string& name);
  static std::unique_ptr<Animation> of_avif(Bytes file, const std::string& name);

  virtual ~Animation() = default;

  // How long each frame lasts, in milliseconds.
  const std::vector<int>& delays() const { return delays_; }
  // Upright RGB or RGBA, with its ICC profile.
  virtual av::Picture next() = 0;

 protected:
  std::vector<int> delays_;
};

}  // namespace faceveil::image
