// The two types of the CUDA runtime that a launcher's header needs, so that it compiles without it.
#pragma once

struct CUstream_st;

namespace faceveil::kernels {

using Stream = CUstream_st*;  // cudaStream_t
using Status = int;           // cudaError_t

// What each launcher returns in a build without nvcc: cudaErrorNoDevice.
inline constexpr Status kNoCuda = 100;

}  // namespace faceveil::kernels
