// Cascades and pictures made from a seed, for checking a back end without any file.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/haar/cascade.hpp"

namespace faceveil::host::haar {

// Every form of feature, in trees of one to three nodes. Stages grow to more trees than a warp has
// lanes, and each passes a little over half of the windows of a synthetic picture.
kernels::haar::Cascade synthetic_cascade(std::uint32_t seed, int width, int height, int stages);

// Rows without gaps. Patches of noise, of black and white, and of nearly flat grey.
std::vector<std::uint8_t> synthetic_pixels(std::uint32_t seed, int width, int height);

}  // namespace faceveil::host::haar
