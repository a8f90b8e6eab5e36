// Reads a YuNet's graph and weights from its ONNX file.
#pragma once

#include <filesystem>

#include "kernels/yunet/network.hpp"

namespace faceveil {

// Throws Error, with the cause, unless it is a YuNet with weights of 32-bit floats.
kernels::yunet::Network read_yunet(const std::filesystem::path& model);

}  // namespace faceveil
