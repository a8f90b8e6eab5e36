// A cascade rewritten for vector code: rectangles become offsets into a table of sums.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/haar/cascade.hpp"

namespace faceveil::kernels::haar::simd {

// Sums are kept modulo 2^16, which halves the loads, and is exact for a value that fits 16 bits, as
// those of nearly all trained features do. With c the sums at a test's corners, and box(i) standing
// for c[i] + c[i + 1] - c[i + 2] - c[i + 3], the forms are:
enum class Form : std::uint8_t {
  Six,     // box(0) + 2 * (c[4] - c[5]): two halves
  Eight,   // box(0) + weights[1] * box(4): a bar between two others
  Twelve,  // weights[0] * box(0) + weights[1] * box(4) + weights[2] * box(8): any other that fits
  // A feature that may not fit is cut into pieces, each weights[0] * box(0) with an unsigned box.
  // They are added up in 32 bits, and the last one compares and votes.
  Piece,
  LastPiece,
};

struct Test {
  std::uint16_t offsets[4 * kRects];
  std::int16_t weights[kRects];
  Form form;
  bool ends_tree;
  // Unless the test is a piece, this is times 2^16, for a value in the upper half of 32 bits.
  float threshold;
  std::int32_t vote;
};

struct Program {
  struct Stage {
    // Each tree runs backwards, so that the first node to fire overwrites the others. Trees of one
    // form are together, for the branch predictor.
    std::vector<Test> tests;
    std::int32_t threshold;
  };

  // `offset` says where the sum for a corner (x, y) lies, from the window's own place.
  Program(const Cascade& cascade, const std::function<int(int, int)>& offset);

  std::vector<Stage> stages;
};

}  // namespace faceveil::kernels::haar::simd
