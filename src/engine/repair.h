#pragma once

#include "engine/state.h"

// Started gangs that have lost a host.
namespace slicepack::engine {

// What is wrong with the gang's slice, if that stops the gang. A cordon alone does not.
std::optional<why::HomeDamaged> damage_to(const State& s, const Gang& gang);

// Notes how long each gang has been stopped. Returns whether one is due for relocation.
bool review_damage(State& s, Unit& unit);

// Evicts each gang that is due and for which a healthy slice is free, and holds that slice.
// Returns whether one is still waiting for such a slice.
bool relocate(State& s, Unit& unit, const Owners& passed);

}  // namespace slicepack::engine
