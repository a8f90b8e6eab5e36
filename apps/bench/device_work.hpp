// Work on the cards that only the benchmark does. Each call waits.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "faceveil/engine.hpp"

namespace faceveil::bench {

// Runs `work` with nothing overlapped, and returns the seconds that the GPUs spent in kernels.
double kernel_seconds(Engine& engine, const std::function<void()>& work);

// Bytes a second between pinned memory and all the cards, which bounds all that they do.
struct CopyRates {
  double upload = 0, download = 0;
};
CopyRates measure_copies(Engine& engine);

// A function that transforms polynomials of `n` coefficients in place, on the CPU's threads or on
// the first card: a transform is too little work to share among cards.
std::function<void(std::span<std::uint16_t>)> ntt_on(Engine& engine, int n);

}  // namespace faceveil::bench
