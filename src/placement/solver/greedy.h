#pragma once

#include "placement/solver/board.h"

namespace slicepack::solver {

// Places as many members as one pass can, on the sites of most merit first, and as the PACK and
// SPREAD tiers prefer. Returns whether it placed them all. The moves stay on the board.
bool fill_greedily(Board& board, const Scope& scope);

}  // namespace slicepack::solver
