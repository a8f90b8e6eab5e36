// NVDEC is given slices, and the fields of their parameter sets. The software decoder behind the
// mock needs those sets, so they are written again, for what x264 and x265 use by default.
#pragma once

#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_nvcuvid.h>

#include <cstdint>
#include <vector>

namespace faceveil::mock {

// In Annex B.
std::vector<std::uint8_t> h264_parameter_sets(const CUVIDPICPARAMS& picture);
std::vector<std::uint8_t> hevc_parameter_sets(const CUVIDHEVCPICPARAMS& picture);

}  // namespace faceveil::mock
