// The best rows for one probe, out of any number offered in any order.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "faceveil/templates.hpp"
#include "kernels/mlwe/batch.hpp"

namespace faceveil::host {

class TopK {
 public:
  // `owners` has a number for each row, or is empty. It must outlive the list.
  TopK(std::size_t top, std::span<const std::uint64_t> owners) : top_(top), owners_(owners) {}

  void offer(const Neighbour& row) {
    if (kernels::mlwe::rank_of(row.distance, row.row) >= bound_) return;
    held_.push_back(row);
    if (held_.size() >= 2 * top_) prune();
  }

  // No row that is farther can still get on the list.
  std::uint32_t farthest() const { return bound_ >> 32; }

  // At most `top` rows, of different owners, best first.
  std::span<const Neighbour> best() {
    prune();
    return held_;
  }

 private:
  void prune();

  std::size_t top_;
  std::span<const std::uint64_t> owners_;
  std::vector<Neighbour> held_;
  kernels::mlwe::Rank bound_ = std::numeric_limits<kernels::mlwe::Rank>::max();
};

}  // namespace faceveil::host
