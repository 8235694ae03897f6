#pragma once

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// Decides a group's turn: start, preempt, be a guest, hold or wait, tried in that order. It changes
// nothing in the ledger.
Verdict decide(const Turn& turn);

}  // namespace slicepack::engine
