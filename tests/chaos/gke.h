#pragma once

#include <string>

#include "chaos/world.h"
#include "engine/effects.h"

// What GKE and the API server make of slicepack's writes to objects other than pods, and the checks
// on those objects. Each check throws Violation.

namespace slicepack::chaos {

void apply_write(World& world, const CreateSlice& write);
void apply_write(World& world, const DeleteSlice& write);
void apply_write(World& world, const MarkNode& write);
void apply_write(World& world, const ReleaseClaim& write);

// A ready Slice fails, or its health probe does, and it recovers within half a minute.
void upset_slice(World& world);
// Another controller forms a slice for a workload of its own, and deletes it during the storm.
void add_owned_slice(World& world);

// Checks a pod that has just been bound: its slice must be formed for it, and its chips allocated.
void audit_capacity_of(const World& world, const SimPod& pod);

// In a cluster that has come to rest, every Slice, mark and allocation has its cause.
void audit_capacity(const World& world);

}  // namespace slicepack::chaos
