#include "kernels/haar/simd_program.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

namespace faceveil::kernels::haar::simd {
namespace {

struct Corner {
  int offset, weight;
};
using NodeCorners = std::array<Corner, 4 * kRects>;

// Finds the form with six corners, where two rectangles share two.
bool as_six(const NodeCorners& corners, Test& test) {
  std::vector<Corner> merged;
  for (const Corner& corner : corners) {
    const auto same = std::ranges::find(merged, corner.offset, &Corner::offset);
    if (same == merged.end()) {
      merged.push_back(corner);
    } else {
      same->weight += corner.weight;
    }
  }
  std::erase_if(merged, [](const Corner& corner) { return corner.weight == 0; });
  std::ranges::sort(merged, {},
                    [](const Corner& c) { return std::pair(std::abs(c.weight), -c.weight); });
  constexpr std::array kWeights = {1, 1, -1, -1, 2, -2};
  if (!std::ranges::equal(merged, kWeights, {}, &Corner::weight)) return false;
  std::ranges::transform(merged, test.offsets, &Corner::offset);
  return true;
}

using Offset = std::function<int(int, int)>;

// Swapping left and right negates a box, so the weight comes out positive.
std::array<Corner, 4> corners_of(const Rect& rect, int weight, const Offset& offset) {
  int left = rect.x, right = rect.x + rect.width;
  if (weight < 0) std::swap(left, right);
  const int top = rect.y, bottom = rect.y + rect.height, size = std::abs(weight);
  return {{{offset(left, top), size},
           {offset(right, bottom), size},
           {offset(right, top), -size},
           {offset(left, bottom), -size}}};
}

// The extremes have white wherever the weights add up to one sign, and black elsewhere.
bool fits_16_bits(const Node& node) {
  std::array<int, kMaxWindow * kMaxWindow> weights{};
  for (int i = 0; i < kRects; ++i) {
    const Rect& rect = node.rects[i];
    for (int y = rect.y; y < rect.y + rect.height; ++y) {
      for (int x = rect.x; x < rect.x + rect.width; ++x) {
        weights[y * kMaxWindow + x] += node.weights[i];
      }
    }
  }
  int positive = 0, negative = 0;
  for (const int weight : weights) {
    positive += std::max(weight, 0);
    negative -= std::min(weight, 0);
  }
  return std::max(positive, negative) * 255 <= INT16_MAX;
}

Test whole(const Node& node, const Offset& offset) {
  Test test = {.threshold = node.threshold * 65536, .vote = node.vote};
  NodeCorners corners{};
  for (int i = 0; i < kRects; ++i) {
    std::ranges::copy(corners_of(node.rects[i], node.weights[i], offset), &corners[4 * i]);
    test.weights[i] = static_cast<std::int16_t>(std::abs(node.weights[i]));
  }
  if (as_six(corners, test)) {
    test.form = Form::Six;
  } else {
    std::ranges::transform(corners, test.offsets, &Corner::offset);
    test.form = test.weights[0] == 1 && test.weights[2] == 0 ? Form::Eight : Form::Twelve;
  }
  return test;
}

void add_pieces(const Node& node, const Offset& offset, std::vector<Test>& tests) {
  constexpr int kMostPixels = UINT16_MAX / 255;
  for (int i = 0; i < kRects; ++i) {
    Rect rest = node.rects[i];
    while (node.weights[i] != 0 && rest.width > 0 && rest.height > 0) {
      Rect piece = rest;
      piece.height = std::min<int>(rest.height, kMostPixels / rest.width);
      rest.y += piece.height;
      rest.height -= piece.height;
      Test test = {.weights = {node.weights[i]},
                   .form = Form::Piece,
                   .threshold = node.threshold,
                   .vote = node.vote};
      std::ranges::transform(corners_of(piece, 1, offset), test.offsets, &Corner::offset);
      tests.push_back(test);
    }
  }
  tests.back().form = Form::LastPiece;
}

}  // namespace

Program::Program(const Cascade& cascade, const Offset& offset) {
  for (const haar::Stage& stage : cascade.stages) {
    std::vector<std::vector<Test>> trees;
    for (const Tree& tree : std::span(cascade.trees).subspan(stage.first_tree, stage.trees)) {
      std::vector<Test>& tests = trees.emplace_back();
      for (std::uint32_t i = tree.nodes; i-- > 0;) {
        const Node& node = cascade.nodes[tree.first_node + i];
        if (fits_16_bits(node)) {
          tests.push_back(whole(node, offset));
        } else {
          add_pieces(node, offset, tests);
        }
      }
      tests.back().ends_tree = true;
    }
    std::ranges::sort(trees, [](const auto& a, const auto& b) {
      return std::ranges::lexicographical_compare(a, b, {}, &Test::form, &Test::form);
    });
    std::vector<Test> tests;
    for (const auto& tree : trees) tests.insert(tests.end(), tree.begin(), tree.end());
    stages.push_back({std::move(tests), stage.threshold});
  }
}

}  // namespace faceveil::kernels::haar::simd
