#pragma once

#include <map>
#include <vector>

#include "chaos/kept.h"
#include "engine/effects.h"

// Checks of the decisions that an engine reports, against what it has been shown. Each throws
// Violation.
namespace slicepack::chaos {

// Each victim is of a lower tier, which raises the sorted tiers, or a fact about it says that it
// must go. It is in the preemptor's way, and the preemptor then has its room. `kept` is the room
// that was kept just before.
void check_displacement(const Picture& shown, const std::vector<Kept>& kept,
                        const Displacement& report);

// Room that is kept for a restart, or has been cleared, goes only to one that could have evicted.
void check_takings(const Picture& shown, const Granted& report);

// In a cluster without faults: no waiter that is surely ahead could have had that room.
// `kept` is the room that was kept just before, and `after` what is at the end of the settle.
void check_grant(const Picture& shown, const std::vector<Kept>& kept,
                 const std::vector<Kept>& after, const Granted& report);

}  // namespace slicepack::chaos
