#include "host/gallery/top_k.hpp"

#include <algorithm>
#include <utility>

namespace faceveil::host {

void TopK::prune() {
  const auto rank = [](const Neighbour& x) { return kernels::mlwe::rank_of(x.distance, x.row); };
  if (!owners_.empty()) {
    const auto owner = [&](const Neighbour& x) { return owners_[x.row]; };
    std::ranges::sort(held_, {}, [&](const Neighbour& x) { return std::pair(owner(x), rank(x)); });
    held_.erase(std::ranges::unique(held_, {}, owner).begin(), held_.end());
  }
  std::ranges::sort(held_, {}, rank);
  if (held_.size() < top_) return;
  held_.resize(top_);
  bound_ = rank(held_.back());
}

}  // namespace faceveil::host
