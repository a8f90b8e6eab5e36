// Viola and Jones's detector, one window at a time.
#pragma once

#include <memory>
#include <span>

#include "kernels/haar/cascade.hpp"

namespace faceveil::kernels::haar::reference {

std::unique_ptr<CpuCascades> load_cascades(std::span<const Cascade> cascades);

}  // namespace faceveil::kernels::haar::reference
