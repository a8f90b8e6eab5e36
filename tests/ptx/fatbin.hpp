// Takes the PTX out of the fat binary that nvcc embeds in each object.
#pragma once

#include <optional>
#include <string>

namespace faceveil::ptx {

struct EmbeddedPtx {
  int architecture = 0;  // 90 for compute_90
  std::string text;
};

// That of the latest architecture, or nothing if it holds only machine code. `wrapper` is what the
// object passes to __cudaRegisterFatBinary.
std::optional<EmbeddedPtx> embedded_ptx(const void* wrapper);

}  // namespace faceveil::ptx
