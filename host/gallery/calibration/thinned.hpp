// An even sample of a list.
#pragma once

#include <cstddef>
#include <vector>

namespace faceveil::host {

template <class T>
std::vector<T> thinned(const std::vector<T>& all, std::size_t most) {
  if (all.size() <= most) return all;
  std::vector<T> kept(most);
  for (std::size_t index = 0; index < most; ++index) kept[index] = all[index * all.size() / most];
  return kept;
}

}  // namespace faceveil::host
