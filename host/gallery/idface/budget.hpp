// How much noise a query can meet, and so which alpha and beta decrypt exactly.
#pragma once

#include <cstddef>
#include <cstdint>

namespace faceveil::host::idface {

// The bits that q must have in the worst case: every identity of a block was enrolled by itself.
double modulus_bits(std::size_t alpha, std::size_t beta);

bool fits(std::size_t alpha, std::size_t beta);

// How far from zero further noise may reach in a sum of `terms` columns that is to stay exact.
std::uint32_t spare_noise(std::size_t alpha, std::size_t terms);

}  // namespace faceveil::host::idface
