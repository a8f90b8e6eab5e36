// Conceals a known pattern through a card's real decoder and encoder, and checks it on the CPU.
#pragma once

#include <string>

#include "pipeline/card/card_picture.hpp"

namespace faceveil {

// Each returns what was wrong with the result, or nothing. It throws CodecFailure if the codec does
// not run at all, and DeviceError.
std::string find_fault_in_nvdec(const CardLink& link);
// The pattern comes through NVDEC if `after_nvdec`, and is otherwise uploaded.
std::string find_fault_in_nvenc(const CardLink& link, const AVCodec& encoder, AVPixelFormat format,
                                bool after_nvdec);

// In levels of 255, of the plane that differs most. It is infinite for another size or layout.
double mean_difference(const AVFrame& one, const AVFrame& other);

}  // namespace faceveil
