#pragma once

#include "engine/state.h"

// The life of a unit: a gang, or a gang set.
//
//                 members or kube-scheduler not ready
//       blocked <-------------------------------------+
//          |                                          |
//          v          room for all                    |
//       waiting ---------------------> reserved ------+
//        ^   ^   host lost or taken     |  |  |
//        |   +--------------------------+  |  | the last member's bind call arrives
//        |                                 |  | (as-created: the first)
//     backing off <------------------------+  v
//                   timeout, or refusals    started: keeps its slices, and goes first in the
//                                           queue for whatever it lacks, until no member is bound
//
// No state is stored as such: each review derives it from the members, the berths and the clock.
namespace slicepack::engine {

void review_unit(State& s, Unit& unit);
// Acts on a change to a member's seat: nominates it, and fails a call for another host.
void review_seat(State& s, PodRecord& record);

// kube-scheduler will not have a member on its planned host. The gang tries elsewhere.
void note_refusal(State& s, Gang& gang, why::Refused refusal);
// It now offers a host that it had refused.
void note_acceptance(State& s, Unit& unit);
void note_failed_binding(State& s, Unit& unit, why::BindingRefused refusal);

// Lets go of everything, and stays out of the queue for a while.
void back_off(State& s, Unit& unit);

}  // namespace slicepack::engine
