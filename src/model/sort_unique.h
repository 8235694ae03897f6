#pragma once

#include <algorithm>
#include <vector>

namespace slicepack {

// `order` is what std::ranges::sort takes after the range. Equal items must sort side by side.
template <typename T>
void sort_unique(std::vector<T>& items, auto... order) {
  std::ranges::sort(items, order...);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace slicepack
