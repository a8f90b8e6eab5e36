// What each fuzz target defines. It is linked with libFuzzer by scripts/fuzz, and with
// replay_test.cpp in the ordinary tests.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

namespace faceveil::fuzz {

using Input = std::vector<std::uint8_t>;

// Inputs to start from, all of which `run` accepts.
std::vector<Input> seeds();

// Returns whether the product accepted the input. Aborts where the product breaks a promise.
bool run(std::span<const std::uint8_t> input);

inline void require(bool kept, const char* promise) {
  if (kept) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// Takes up to `count` bytes off the front.
inline std::span<const std::uint8_t> take(std::span<const std::uint8_t>& input, std::size_t count) {
  const auto front = input.first(count < input.size() ? count : input.size());
  input = input.subspan(front.size());
  return front;
}

inline std::uint8_t take_byte(std::span<const std::uint8_t>& input) {
  return input.empty() ? 0 : take(input, 1).front();
}

}  // namespace faceveil::fuzz
