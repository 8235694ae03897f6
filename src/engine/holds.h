#pragma once

#include "engine/state.h"

// Holds: who has one, and who may pass it.
namespace slicepack::engine {

// Keeps the placement's room for the unit, in place of any hold that it has.
void hold(State& s, Unit& unit, HoldKind kind, const Request& request, const Placement& placement);

// A relocation's hold is left alone: it outlives the evicted pods, and their unit.
void drop_hold(State& s, Unit& unit);
// The unit has its room.
void drop_holds_of(State& s, Unit& unit);
void drop_hold(State& s, OwnerId id);

[[nodiscard]] const Hold* hold_of(const State& s, const Unit& unit);
[[nodiscard]] bool owns_hold(const State& s, const Unit& unit);

// The holds that do not bind this unit: its own, and those of units behind it. Room that was freed
// by eviction yields only to a higher priority.
Owners holds_passed_by(const State& s, const Unit& unit);
// The same for a single pod.
Owners holds_passed_by(const State& s, int32_t priority);

}  // namespace slicepack::engine
