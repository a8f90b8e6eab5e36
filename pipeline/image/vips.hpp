// libvips, set up as faceveil needs it. Only loaders and savers that are named in the source run.
#pragma once

#include <string>
#include <vips/vips8>

#include "faceveil/error.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::image {

void start_vips();
// The first line of what libvips has said, which is then forgotten.
std::string take_complaint(const vips::VError& error);

// Runs `work`. A failure of libvips becomes Error: "`what`: the cause".
template <class Work>
auto with_vips(const std::string& what, Work work) {
  start_vips();
  try {
    return work();
  } catch (const vips::VError& error) {
    throw Error(what + ": " + take_complaint(error));
  }
}

// Both are for grey, RGB and RGBA of 8 or 16 bits. The view borrows the picture's memory.
vips::VImage view_of(const AVFrame& picture);
av::Picture render(const vips::VImage& source);

}  // namespace faceveil::image
