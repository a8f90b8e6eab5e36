// The first page of a TIFF file. libtiff itself reads the layouts that libvips refuses or misreads.
#pragma once

#include "pipeline/image/kind.hpp"
#include "pipeline/image/vips.hpp"

namespace faceveil::image {

// Its bands are the colours and perhaps the alpha. With `only_header` its pixels mean nothing.
// Throws VError, or Error for a camera's raw file, which it calls `name`.
vips::VImage load_tiff(Bytes file, bool only_header, const std::string& name);
// Of a file that loads.
int count_tiff_pages(Bytes file);

}  // namespace faceveil::image
