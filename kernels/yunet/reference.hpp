// YuNet on the CPU.
#pragma once

#include <vector>

#include "kernels/common/instruction_set.hpp"
#include "kernels/yunet/network.hpp"
#include "kernels/yunet/view.hpp"

namespace faceveil::kernels::yunet {

// The anchors that are candidates at that floor, head by head and row by row, with `view` left 0.
// It runs on the calling thread, and any number of calls may run at once. Back ends differ only in
// whether a product is rounded before it is added.
std::vector<Anchor> run_on_cpu(InstructionSet set, const Network& network, const View& view,
                               float floor);

namespace reference {
std::vector<Anchor> run(const Network& network, const View& view, float floor);
}

}  // namespace faceveil::kernels::yunet
