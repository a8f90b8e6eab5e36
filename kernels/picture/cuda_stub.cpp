#include "kernels/picture/cuda.hpp"

namespace faceveil::kernels::picture::cuda {

Status copy(std::span<const Copy>, const std::uint8_t*, std::uint8_t*, Stream) { return kNoCuda; }
Status fill(std::span<const Fill>, std::uint8_t*, Stream) { return kNoCuda; }
Status halve(std::span<const Copy>, std::uint8_t*, Stream) { return kNoCuda; }
Status recolour(Recolour, const std::uint8_t*, std::uint8_t*, Stream) { return kNoCuda; }
Status enhance(Copy, Smoothing, const std::uint8_t*, const std::uint8_t*, std::uint16_t*,
               std::uint8_t*, Stream) {
  return kNoCuda;
}
Status survey(const std::uint8_t*, int, int, int, SurveyPoint*, Stream) { return kNoCuda; }

}  // namespace faceveil::kernels::picture::cuda
