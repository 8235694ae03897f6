#pragma once

#include "placement/solver/board.h"

// For members whose affinity or spread depends on where the others are. A site can then open up as
// others are placed, so these functions place one member at a time, as kube-scheduler would accept
// them.
namespace slicepack::solver {

// Complete backtracking over the order as well as the sites. Only what follows the first dead end
// counts against `steps`. On success the moves stay on the board.
Found<void> search_in_sequence(Board& board, const Scope& scope, int64_t& steps);

// Places any member that kube-scheduler would accept now, until there is none.
void fill_in_sequence(Board& board, const Scope& scope);

}  // namespace slicepack::solver
