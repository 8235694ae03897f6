#pragma once

#include "engine/state.h"

namespace slicepack::engine {

// Whether every unbound member has been in a call, which shows that kube-scheduler has not refused
// it outright.
bool all_seen(const Unit& unit);

// For a feasible waiter that has no room now: takes room from lower priorities, if that gives it
// all that it needs. Returns whether room is now held for it, which it gets once that has drained.
//
// `hopeless` is shared by waiters that are alike: where one finds no victims, nor will those
// behind.
bool preempt_for(State& s, Unit& unit, const Request& request, const Owners& passed,
                 bool& hopeless);

}  // namespace slicepack::engine
