#pragma once

#include "placement/solver/board.h"

namespace slicepack::solver {

// Complete backtracking, limited by `steps`, which it counts down. On success the moves stay on the
// board.
Found<void> search(Board& board, const Scope& scope, int64_t& steps);

}  // namespace slicepack::solver
