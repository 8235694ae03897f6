#pragma once

#include "engine/state.h"

namespace slicepack::engine {

// For a feasible waiter that has no room now. After starvationTimeout the first such waiter for any
// given room keeps it as it frees up; one holder at a time means that two never have half each. A
// hold that gains nothing for long enough passes to the next waiter.
//
// `considered` is shared by waiters that are alike, and spares the later ones the work.
void guard_against_starvation(State& s, Unit& unit, const Request& request, const Owners& passed,
                              bool& considered);

}  // namespace slicepack::engine
