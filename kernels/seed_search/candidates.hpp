// The search for a device's seed. A candidate is the enrolled bits with some of them flipped.
// Candidates are numbered by how many are flipped, and then by the flips read as an integer, so any
// range of numbers can go to any thread or GPU. Nothing here but SeedSearch::enrolled is secret.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/common/instruction_set.hpp"

namespace faceveil::kernels::seed_search {

inline constexpr int kSeedCells = 256;
inline constexpr int kSeedWords = kSeedCells / 64;
// The candidates within this distance number 2.9e17, and those within 12 would pass 2^64.
inline constexpr int kMaxFlips = 10;
inline constexpr std::uint64_t kNoCandidate = ~std::uint64_t{0};

// Two Keccak permutations test a candidate. The first gives its seed, SHAKE256(prefix, bits). The
// second is the hash with which key generation starts, whose first 32 bytes the public key holds.
struct SeedSearch {
  static constexpr int kPrefixWords = 12;

  std::uint64_t prefix[kPrefixWords];
  std::uint64_t enrolled[kSeedWords];
  std::uint64_t target[kSeedWords];
  // The second hash takes the seed's 32 bytes, then this word: a few bytes, and its padding's
  // start.
  std::uint64_t suffix;
  int rate_words;          // of the second hash
  int cells = kSeedCells;  // only the first so many may flip
};

inline constexpr int kSha3x512RateWords = 9;
inline constexpr std::uint64_t kSha3PadStart = 0x06;

struct Binomials {
  std::uint64_t of[kMaxFlips + 1][kSeedCells + 1];  // of[k][n] is n choose k
};

constexpr Binomials binomials() {
  Binomials table{};
  for (std::uint64_t& one : table.of[0]) one = 1;
  for (int k = 1; k <= kMaxFlips; ++k) {
    for (int n = 1; n <= kSeedCells; ++n) {
      table.of[k][n] = table.of[k][n - 1] + table.of[k - 1][n - 1];
    }
  }
  return table;
}
inline constexpr Binomials kBinomials = binomials();

// How many candidates have at most `flips` of `cells` flipped.
constexpr std::uint64_t candidates_within(int flips, int cells = kSeedCells) {
  std::uint64_t count = 0;
  for (int k = 0; k <= flips; ++k) count += kBinomials.of[k][cells];
  return count;
}

// In device code nvcc 13.0 compiles std::popcount to 0, and gives no warning.
#ifdef __CUDA_ARCH__
__host__ __device__ inline int ones_in(std::uint64_t word) { return __popcll(word); }
#else
constexpr int ones_in(std::uint64_t word) { return std::popcount(word); }
#endif

// The cells that a candidate flips. No word is picked by an index, so a GPU keeps all in registers.
struct Flips {
  std::uint64_t word[kSeedWords];

  // `number` must be below candidates_within(kMaxFlips, cells). Among the sets of k cells, that of
  // c_k > ... > c_1 has the rank (c_k choose k) + ... + (c_1 choose 1).
  static constexpr Flips of(std::uint64_t number, int cells = kSeedCells,
                            const Binomials& table = kBinomials) {
    int k = 0;
    for (; number >= table.of[k][cells]; ++k) number -= table.of[k][cells];
    Flips flips{};
    for (; k > 0; --k) {
      int cell = 0;
      for (int step = kSeedCells / 2; step > 0; step /= 2) {
        if (table.of[k][cell + step] <= number) cell += step;
      }
      number -= table.of[k][cell];
      for (int i = 0; i < kSeedWords; ++i) flips.word[i] |= bit_in_word(cell, i);
    }
    return flips;
  }

  // Steps to the next number. Adding the lowest one turns the lowest run of ones into a single one
  // above it, and the rest of that run starts again from cell 0. If the sum leaves the cells, the
  // run was the whole set, and the sets with one flip more begin.
  constexpr void advance(int cells = kSeedCells) {
    std::uint64_t carry = 0, below = 0, left = 0;
    int run = 0;
    for (int i = 0; i < kSeedWords; ++i) {
      const std::uint64_t x = word[i], sum = x + (below == 0 ? x & (0 - x) : carry);
      carry = sum < x;
      below |= x;
      run += ones_in(x & ~sum);
      left |= word[i] = sum & ~bit_in_word(cells, i);
    }
    word[0] |= (std::uint64_t{1} << (left == 0 ? run + 1 : run - 1)) - 1;
  }

  constexpr int count() const {
    int ones = 0;
    for (const std::uint64_t x : word) ones += ones_in(x);
    return ones;
  }

  static constexpr std::uint64_t bit_in_word(int cell, int index) {
    return std::uint64_t{cell / 64 == index} << cell % 64;
  }

  constexpr bool operator==(const Flips&) const = default;
};

// The number of the candidate from `begin` to before `end` that hits, or kNoCandidate.
std::uint64_t search_on_cpu(InstructionSet set, const SeedSearch& search, std::uint64_t begin,
                            std::uint64_t end);

}  // namespace faceveil::kernels::seed_search
