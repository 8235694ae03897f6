#pragma once

#include <map>
#include <vector>

#include "chaos/kept.h"
#include "engine/effects.h"

// Checks of the decisions that an engine reports, against what it has been shown. Each throws
// Violation.
namespace slicepack::chaos {

// Each victim is of a lower tier, so that the sorted list of tiers rises, or a fact about the
// victim says that it must go. Each victim is in the preemptor's way, and the preemptor then has
// its room. `kept` is the room that was kept just before.
void check_displacement(const Picture& shown, const std::vector<Kept>& kept,
                        const Displacement& report);

// Room that is kept for a restart, or was freed by preemption, goes only to a gang that could have
// evicted the holder.
void check_takings(const Picture& shown, const Granted& report);

// In a cluster without faults: no waiter that is surely ahead could have had the granted room.
// `kept` is the room that was kept just before, and `after` the room kept at the end of the settle.
void check_grant(const Picture& shown, const std::vector<Kept>& kept,
                 const std::vector<Kept>& after, const Granted& report);

}  // namespace slicepack::chaos
