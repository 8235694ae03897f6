#pragma once

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// The turn of a started group: room for what it lacks. The group keeps whatever part it can get,
// evicts for the rest if it may, and has a stopped gang relocated when that is due.
Verdict complete(const Turn& turn);

}  // namespace slicepack::engine
