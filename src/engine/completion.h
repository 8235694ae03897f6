#pragma once

#include "engine/state.h"

// Finds room for what a started unit lacks. There is no drop for it: it goes before every waiter,
// may take what they have reserved, and keeps whatever part it can get.
namespace slicepack::engine {

// For a started unit in the queue. Returns whether another unit has lost its reservation to it.
bool complete_started(State& s, Unit& unit);

// Room that no pod is on its way to is chosen afresh after each assembleTimeout. Where it once
// fitted best may by now keep a waiter out, whom a new leader would let in.
void review_vacancies(State& s, Unit& unit);

}  // namespace slicepack::engine
