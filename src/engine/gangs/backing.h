#pragma once

#include "engine/cache/workload_objects.h"
#include "engine/gangs/gang.h"

// What the workloads' own objects say of the pods that a gang or a gang set lacks.
namespace slicepack::engine {

// How many of the gang's `summary.missing` pods are still to come. A Job makes none for work that
// is done, whether or not its finished pods still exist.
int pods_still_to_come(const WorkloadObjects& objects, const Gang& gang,
                       const GangSummary& summary);

// Whether the first pod of the gang's Job has finished, so that no new pod replaces it.
bool has_finished_leader(const WorkloadObjects& objects, const Gang& gang);

Backing backing_of(const WorkloadObjects& objects, const Gang& gang, const GangSummary& summary);

// The backing for the gangs that the set lacks.
Backing backing_of_set(const WorkloadObjects& objects, const GroupSummary& summary);

}  // namespace slicepack::engine
