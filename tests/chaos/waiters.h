#pragma once

#include "chaos/replica.h"

namespace slicepack::chaos {

// For a cluster that has come to rest: whatever fits runs, by eviction if need be; evictions are
// finished; room is kept only by right; guarantees are counted right; and each waiter has a reason.
// Throws Violation.
void audit_waiters(const World& world, const Replica& leader);

}  // namespace slicepack::chaos
