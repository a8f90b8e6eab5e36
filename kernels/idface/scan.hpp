// A pass of some probes over some blocks of an idface gallery, as flat arrays for a GPU.
#pragma once

#include <bit>

#include "kernels/idface/params.hpp"

namespace faceveil::kernels::idface {

// A bit for each coefficient of a block.
struct Slots {
  constexpr bool has(int slot) const { return (words[slot / 32] >> slot % 32 & 1) != 0; }
  constexpr void set(int slot) { words[slot / 32] |= 1U << slot % 32; }
  constexpr void clear(int slot) { words[slot / 32] &= ~(1U << slot % 32); }
  constexpr int count() const {
    int ones = 0;
    for (const std::uint32_t word : words) ones += std::popcount(word);
    return ones;
  }
  bool operator==(const Slots&) const = default;

  std::uint32_t words[kN / 32] = {};
};

// A probe's encrypted scores in one block, and the slots that count.
struct Sum {
  Ciphertext scores;
  Slots wanted;
};
static_assert(sizeof(Sum) == 16384 + 256);

// What a block gives for a probe.
enum class Output : std::uint32_t {
  Sum,     // a Ciphertext
  Scores,  // kN of 16 bits
  Best,    // `top` ranks, falling; if fewer live slots reach `least`, a 0 ends them
};

// Higher is better: by score, and among equals the lower slot.
constexpr std::uint32_t rank_of(int score, int slot) {
  return static_cast<std::uint32_t>(score + (1 << 15)) * kN + (kN - 1 - slot);
}
constexpr int score_of(std::uint32_t rank) { return static_cast<int>(rank / kN) - (1 << 15); }
constexpr int slot_of(std::uint32_t rank) { return kN - 1 - static_cast<int>(rank % kN); }

struct Place {
  std::uint32_t block;  // counted in blocks of `columns` ciphertexts
  Slots live;
};

// The input is a Place for each block, and then `terms` numbers of 16 bits for each probe: how many
// columns it adds, how many it subtracts, and those columns.
struct ScanShape {
  Output output;
  std::uint32_t blocks, probes, columns, terms;
  std::int32_t alpha, least;
  std::uint32_t top;

  constexpr std::size_t input_bytes() const {
    const std::size_t bytes = blocks * sizeof(Place) + std::size_t{probes} * terms * 2;
    return (bytes + 255) / 256 * 256;
  }
  constexpr std::size_t result_bytes() const {
    if (output == Output::Best) return top * sizeof(std::uint32_t);
    return output == Output::Sum ? sizeof(Ciphertext) : kN * sizeof(std::int16_t);
  }
  constexpr std::size_t results_bytes() const { return result_bytes() * blocks * probes; }
};

}  // namespace faceveil::kernels::idface
