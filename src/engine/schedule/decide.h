#pragma once

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// The questions of a turn, in their order. None of them writes anything.
Verdict decide(const Turn& turn);

}  // namespace slicepack::engine
