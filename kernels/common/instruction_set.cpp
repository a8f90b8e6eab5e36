#include "kernels/common/instruction_set.hpp"

#include <hwy/highway.h>

#include <vector>

namespace faceveil::kernels {

std::span<const InstructionSet> vector_instruction_sets() {
  static const std::vector<InstructionSet> kAvailable = [] {
    std::vector<InstructionSet> found;
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      if (target == HWY_SCALAR || target == HWY_EMU128) continue;
      hwy::ChosenTarget chosen;
      chosen.Update(target);
      found.push_back({hwy::TargetName(target), chosen.GetIndex()});
    }
    return found;
  }();
  return kAvailable;
}

}  // namespace faceveil::kernels
