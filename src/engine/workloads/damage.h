#pragma once

#include <optional>
#include <vector>

#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"
#include "placement/reason.h"

// Started gangs that have lost a host.
namespace slicepack::engine {

// What is wrong with the gang's slice, if that stops the gang. A cordon alone does not.
std::optional<why::HomeDamaged> damage_to(const Facts& facts, const Gang& gang);

// Notes since when each of the group's gangs has been stopped.
void review_damage(const Facts& facts, Workload& workload);

// The gangs that have been stopped for longer than relocateAfter.
std::vector<const Gang*> due_for_relocation(const Facts& facts, const Workload& workload);

}  // namespace slicepack::engine
