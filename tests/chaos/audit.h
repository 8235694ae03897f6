#pragma once

#include "chaos/replica.h"

// Checks of the cluster as it really is. Each throws Violation.
namespace slicepack::chaos {

// Checks what holds however far a watch lags, because it rests only on slicepack's own bindings:
// G1, G3, and that slicepack's pods alone never overfill a node. Only a new binding can break
// these.
void audit_binding(const World& world, const PodPtr& pod);

// With every pod gone, the engine must keep nothing.
void audit_emptiness(const Replica& replica);

}  // namespace slicepack::chaos
