#pragma once

#include "chaos/world.h"
#include "engine/effects.h"

// slicepack's writes to the objects that make pods, and what G10 promises of them.
namespace slicepack::chaos {

WriteResult apply_write(World& world, const Suspend& write);
WriteResult apply_write(World& world, const DeleteJob& write);
void apply_write(World& world, const Resume& write);

// Suspends or resumes as the workload's user would, which voids any mark of slicepack's.
void set_suspension(World& world, const Workload& workload, bool suspended);

// slicepack is about to delete the pod itself, which its controller would count as a failure.
void audit_deletion(const World& world, const SimPod& pod);
// For a cluster at rest.
void audit_suspensions(const World& world);

}  // namespace slicepack::chaos
