#pragma once

#include "engine/state.h"

// Works off what inputs and alarms have noted in State, in an order that keeps the rules apart.
namespace slicepack::engine {

// Returns once nothing is left to review.
void catch_up(State& s, Time now);

}  // namespace slicepack::engine
