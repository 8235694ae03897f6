#pragma once

#include <string>

#include "chaos/replica.h"

// Checks of the cluster as it really is. Each throws Violation.
namespace slicepack::chaos {

// What holds however far a watch lags, as it rests only on our own bindings: G1, G3, and that our
// pods alone never overfill a node. Only a new binding can break these.
void audit_binding(const World& world, const PodPtr& pod);

// For a cluster that has come to rest: whatever fits runs, evictions are finished, waiters hold
// nothing, and each has a reason.
void audit_progress(const World& world, const Replica& leader);

// With every pod gone, nothing is kept.
void audit_emptiness(const Replica& replica);

// Whether kube-scheduler still refuses nodes to some pod, which therefore keeps trying.
bool is_restless(const World& world);
// Whether several started gangs or sets lack room that is not theirs alone. Which of them gets what
// there is depends on who lacked it first.
bool started_gangs_compete(const World& world);

// The engine's slices, gangs and totals, as text. Where room may be kept for a starving waiter, it
// leaves out what depends on whose turn that is.
std::string summary(const World& world, const Engine& engine);

}  // namespace slicepack::chaos
