#pragma once

#include <map>
#include <string>

#include "chaos/replica.h"

namespace slicepack::chaos {

// The first broken promise, by the index of the workload that it concerns.
using Complaints = std::map<int, std::string>;

// For a cluster that has come to rest: whatever fits runs, evictions are finished, room is kept
// only by right, and each waiter has a reason.
Complaints audit_waiters(const World& world, const Replica& leader);

}  // namespace slicepack::chaos
