#include "host/detect/haar/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace faceveil::host::haar {
namespace {

bool alike(const Box& a, const Box& b, double tolerance) {
  const int apart =
      std::max({std::abs(a.x - b.x), std::abs(a.y - b.y), std::abs(a.x + a.width - b.x - b.width),
                std::abs(a.y + a.height - b.y - b.height)});
  return apart <= tolerance * (std::min(a.width, b.width) + std::min(a.height, b.height)) * 0.5;
}

// For each hit, the first hit that a chain of alike ones joins it to.
std::vector<std::size_t> leaders(std::span<const Box> hits, double tolerance) {
  std::vector<std::size_t> leader(hits.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto root = [&](std::size_t i) {
    while (leader[i] != i) i = leader[i] = leader[leader[i]];
    return i;
  };

  // From left to right, so that a crowd costs less than all its pairs.
  std::vector<std::size_t> order = leader;
  std::ranges::sort(order, {}, [&](std::size_t i) { return hits[i].x; });
  for (auto a = order.begin(); a != order.end(); ++a) {
    const Box& box = hits[*a];
    const double reach = tolerance * (box.width + box.height) * 0.5;
    for (auto b = a + 1; b != order.end() && hits[*b].x - box.x <= reach; ++b) {
      if (!alike(box, hits[*b], tolerance)) continue;
      const std::size_t one = root(*a), other = root(*b);
      leader[std::max(one, other)] = std::min(one, other);
    }
  }
  for (std::size_t i = 0; i < hits.size(); ++i) leader[i] = root(i);
  return leader;
}

struct Total {
  void add(const Box& box) {
    x += box.x;
    y += box.y;
    width += box.width;
    height += box.height;
    ++count;
  }

  Group mean() const {
    // A float reciprocal rounds halves as OpenCV does.
    const auto share = [each = 1.0F / static_cast<float>(count)](std::int64_t sum) {
      return static_cast<int>(std::lrint(static_cast<float>(sum) * each));
    };
    return {{share(x), share(y), share(width), share(height)}, count};
  }

  std::int64_t x = 0, y = 0, width = 0, height = 0;
  int count = 0;
};

bool swallows(const Group& outer, const Group& inner, double tolerance) {
  constexpr int kFew = 3;
  if (inner.neighbours >= kFew && outer.neighbours <= inner.neighbours) return false;
  const Box &big = outer.box, &small = inner.box;
  const long across = std::lrint(big.width * tolerance), down = std::lrint(big.height * tolerance);
  return big.x - small.x <= across && small.x + small.width - big.x - big.width <= across &&
         big.y - small.y <= down && small.y + small.height - big.y - big.height <= down;
}

}  // namespace

std::vector<Group> group(std::span<const Box> hits, int min_neighbours, double tolerance) {
  std::vector<Group> groups;
  if (min_neighbours <= 0) {
    for (const Box& hit : hits) groups.push_back({hit, 1});
    return groups;
  }

  const std::vector<std::size_t> leader = leaders(hits, tolerance);
  std::vector<Total> totals(hits.size());
  for (std::size_t i = 0; i < hits.size(); ++i) totals[leader[i]].add(hits[i]);
  std::vector<Group> candidates;
  for (const Total& total : totals) {
    if (total.count > min_neighbours) candidates.push_back(total.mean());
  }
  for (const Group& inner : candidates) {
    const auto hides = [&](const Group& outer) {
      return &outer != &inner && swallows(outer, inner, tolerance);
    };
    if (std::ranges::none_of(candidates, hides)) groups.push_back(inner);
  }
  return groups;
}

}  // namespace faceveil::host::haar
