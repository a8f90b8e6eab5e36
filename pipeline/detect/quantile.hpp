#pragma once

#include <algorithm>
#include <vector>

namespace faceveil {

// Of no values it is 0. `share` is under 1.
inline int quantile(std::vector<int> values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * values.size());
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace faceveil
