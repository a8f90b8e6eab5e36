// libvips, set up as faceveil needs it. Only loaders and savers that are named in the source run.
#pragma once

#include <mutex>
#include <shared_mutex>
#include <string>
#include <vips/vips8>

#include "faceveil/error.hpp"
#include "pipeline/image/kind.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::image {

void start_vips();
std::shared_mutex& complaint_mutex();
std::string complaint_in(const vips::VError& error);

// Runs `work`. A failure of libvips becomes Error: "`what`: the cause". All threads' complaints go
// into one buffer, so work that has failed is run again, alone, to hear its own.
template <class Work>
auto with_vips(const std::string& what, Work work) {
  start_vips();
  try {
    const std::shared_lock together(complaint_mutex());
    return work();
  } catch (const vips::VError&) {
    const std::lock_guard alone(complaint_mutex());
    vips_error_clear();
    try {
      return work();
    } catch (const vips::VError& error) {
      throw Error(what + ": " + complaint_in(error));
    }
  }
}

// Reads only the header, and borrows the bytes. Warnings pass, since cameras cause many that
// viewers ignore.
vips::VImage load(Kind kind, Bytes file, vips::VOption* options = vips::VImage::option(),
                  VipsFailOn fail_on = VIPS_FAIL_ON_TRUNCATED);
int number_in(const vips::VImage& header, const char* field, int otherwise);
Bytes blob_in(const vips::VImage& header, const char* field);

// Both are for grey, RGB and RGBA of 8 or 16 bits. The view borrows the picture's memory.
vips::VImage view_of(const AVFrame& picture);
av::Picture render(const vips::VImage& source);

}  // namespace faceveil::image
