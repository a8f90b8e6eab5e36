// idface on a GPU. Pointers are to device memory, aligned to 16 bytes; calls queue their work on
// `stream` and return at once.
#pragma once

#include "kernels/common/stream.hpp"

#include "kernels/idface/scan.hpp"
#include "kernels/idface/tables.hpp"

namespace faceveil::kernels::idface::cuda {

// Adds an encryption of zero to each ciphertext.
[[nodiscard]] Status add_zeros(const Tables* tables, const Coin* coins, Ciphertext* ciphertexts,
                               std::uint32_t count, Stream stream);

// As CpuScheme's, for each.
[[nodiscard]] Status encrypt(const Tables* tables, const Coin* coins, Ciphertext* ciphertexts,
                             std::uint32_t count, Stream stream);
[[nodiscard]] Status extract(const Tables* tables, const InnerProduct* products,
                             const Ciphertext* sources, Extract* out, std::uint32_t count,
                             Stream stream);

// `input` starts with the shape's places and terms. The results go block by block, and within a
// block probe by probe.
[[nodiscard]] Status scan_blocks(const Tables* tables, const ScanShape& shape,
                                 const std::uint8_t* input, const Ciphertext* blocks,
                                 std::uint8_t* results, Stream stream);

}  // namespace faceveil::kernels::idface::cuda
