// Pictures on a GPU. Each call queues its work on `stream` and returns at once. The jobs lie in
// host memory, and travel with the launch; every other pointer is to device memory.
#pragma once

#include <span>

#include "kernels/common/stream.hpp"
#include "kernels/picture/jobs.hpp"

namespace faceveil::kernels::picture::cuda {

// The jobs run in any order, so where their targets overlap they must agree.
[[nodiscard]] Status copy(std::span<const Copy> jobs, const std::uint8_t* source,
                          std::uint8_t* target, Stream stream);
[[nodiscard]] Status fill(std::span<const Fill> jobs, std::uint8_t* target, Stream stream);
[[nodiscard]] Status halve(std::span<const Copy> jobs, std::uint8_t* pyramid, Stream stream);
[[nodiscard]] Status recolour(Recolour job, const std::uint8_t* source, std::uint8_t* target,
                              Stream stream);

// Smooths bytes, and then looks each up in `tones`. `sums` has room for a word for each.
[[nodiscard]] Status enhance(Copy job, Smoothing smoothing, const std::uint8_t* tones,
                             const std::uint8_t* source, std::uint16_t* sums, std::uint8_t* target,
                             Stream stream);

// Writes SurveyPoint::kCount of them.
[[nodiscard]] Status survey(const std::uint8_t* luma, int stride, int width, int height,
                            SurveyPoint* points, Stream stream);

}  // namespace faceveil::kernels::picture::cuda
