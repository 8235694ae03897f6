#pragma once

#include "engine/cache/workload_objects.h"
#include "engine/gangs/gang.h"

namespace slicepack::engine {

// Fills in which of the group's gangs count, and which gangs it lacks: `active`, `size`,
// `vacancies` and `gangs_missing`. The gangs' own summaries must be up to date.
void count_gangs(const WorkloadObjects& objects, const GangGroup& group, GroupSummary& summary);

}  // namespace slicepack::engine
