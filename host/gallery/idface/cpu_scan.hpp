#pragma once

#include "host/gallery/idface/scan.hpp"

namespace faceveil::host::idface {

// On all threads. Throws DamagedColumn.
void scan_on_cpu(const kernels::idface::CpuScheme& scheme, const Scan& scan);

}  // namespace faceveil::host::idface
