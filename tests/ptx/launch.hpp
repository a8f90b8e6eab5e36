// Runs a kernel: block after block, and in a block warp after warp, from barrier to barrier.
#pragma once

#include "tests/ptx/module.hpp"

namespace faceveil::ptx {

struct Dimensions {
  unsigned x = 1, y = 1, z = 1;  // a block has no depth
};

// `arguments` points to each argument, as cudaLaunchKernel's does. Throws Fault.
void launch(const Kernel& kernel, Dimensions grid, Dimensions block, void* const* arguments,
            const Memory& memory);

}  // namespace faceveil::ptx
