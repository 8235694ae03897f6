#pragma once

#include "chaos/replica.h"

// Checks of the cluster as it really is. Each throws Violation.
namespace slicepack::chaos {

// What holds however far a watch lags, as it rests only on our own bindings: G1, G3, and that our
// pods alone never overfill a node. Only a new binding can break these.
void audit_binding(const World& world, const PodPtr& pod);

// With every pod gone, nothing is kept.
void audit_emptiness(const Replica& replica);

}  // namespace slicepack::chaos
