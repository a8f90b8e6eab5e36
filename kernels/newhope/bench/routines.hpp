// What only the benchmark runs: the paper's own parameter sets, and a transform by itself.
#pragma once

#include <span>

#include "kernels/newhope/routines.hpp"

namespace faceveil::kernels::newhope {

// For all of kSets.
Routines any_routines(Set set);

// Both transform whole polynomials of `n` coefficients in [0, q), in place.
void ntt_on_cpu(InstructionSet set, int n, std::span<std::uint16_t> polys);
namespace cuda {
[[nodiscard]] Status ntt(int n, const std::uint32_t* tables, std::uint16_t* polys,
                         std::uint32_t count, Stream stream);
}

}  // namespace faceveil::kernels::newhope
