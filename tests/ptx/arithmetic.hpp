// The instructions that touch only registers.
#pragma once

#include "tests/ptx/registers.hpp"

namespace faceveil::ptx {

// Those that each lane does by itself.
void compute(const Instruction& instruction, const Registers& registers, LaneMask lanes);

// Shuffles, votes and reductions, once all their lanes have met.
void compute_across(const Instruction& instruction, const Registers& registers, LaneMask lanes);

}  // namespace faceveil::ptx
