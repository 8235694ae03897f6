#pragma once

#include <vector>

#include "placement/request.h"

namespace slicepack::solver {

inline constexpr int kUnmatched = -1;

// Bipartite matching in which taker t needs counts[t] different slots out of choices[t]. Returns
// the taker of each slot, or kUnmatched. Earlier choices are preferred.
Found<std::vector<int>> match(const std::vector<std::vector<int>>& choices,
                              const std::vector<int>& counts, size_t slots, Budget& budget);

}  // namespace slicepack::solver
