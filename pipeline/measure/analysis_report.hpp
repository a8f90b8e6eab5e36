// Draws an analysis as one picture.
#pragma once

#include "faceveil/analysis.hpp"
#include "pipeline/io/output_file.hpp"

namespace faceveil {

// Writes a PNG picture to the file's working path.
void write_report(const Image& original, const Image& cipher, const Analysis& analysis,
                  const OutputFile& file);

}  // namespace faceveil
