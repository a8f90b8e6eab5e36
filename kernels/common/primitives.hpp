// The constants of ChaCha20 (RFC 8439) and SHAKE (FIPS 202), for their batched forms.
#pragma once

#include <array>
#include <cstdint>

namespace faceveil::kernels {

// "expand 32-byte k"
inline constexpr std::array<std::uint32_t, 4> kChaChaSigma = {0x61707865, 0x3320646e, 0x79622d32,
                                                              0x6b206574};
inline constexpr int kChaChaDoubleRounds = 10;

inline constexpr int kKeccakRounds = 24;
inline constexpr int kShakeRateWords = 17, kShake128RateWords = 21;
// The padding starts in the word after the message and ends in the last word of the rate.
inline constexpr std::uint64_t kShakePadStart = 0x1f;
inline constexpr std::uint64_t kShakePadEnd = std::uint64_t{1} << 63;

struct KeccakRoundConstants {
  std::uint64_t of[kKeccakRounds];
};

// Algorithms 5 and 6 of FIPS 202.
constexpr KeccakRoundConstants keccak_round_constants() {
  KeccakRoundConstants constants{};
  unsigned lfsr = 1;
  for (std::uint64_t& constant : constants.of) {
    for (int j = 0; j < 7; ++j) {
      constant |= std::uint64_t{lfsr & 1} << ((1 << j) - 1);
      lfsr = (lfsr << 1) ^ (lfsr >> 7) * 0x171;
    }
  }
  return constants;
}

// The step pi brings this lane of the state to `lane`; lanes are numbered x + 5y.
constexpr int keccak_source(int lane) {
  const int x = lane % 5, y = lane / 5;
  return (x + 3 * y) % 5 + 5 * x;
}

// How far the step rho turns `lane` to the left: algorithm 2.
constexpr int keccak_rotation(int lane) {
  for (int t = 0, x = 1, y = 0; t < 24; ++t) {
    if (x + 5 * y == lane) return (t + 1) * (t + 2) / 2 % 64;
    const int next_y = (2 * x + 3 * y) % 5;
    x = y;
    y = next_y;
  }
  return 0;
}

}  // namespace faceveil::kernels
