#pragma once

#include <functional>
#include <optional>

#include "engine/cache/cache.h"
#include "engine/gangs/gang.h"
#include "placement/request.h"

namespace slicepack::engine {

bool has_unknown_host_rule(const Cache& cache, const GangGroup& group);

// A pod with a rule that we do not model may be unable to use the room that we would clear for it.
// This gives the request with such members kept to the hosts that are known to suit them, or
// nothing if it has no such member. A host counts only if every victim in its proof `can_go`.
std::optional<Request> request_on_proven_hosts(const Cache& cache, const GangGroup& group,
                                               const Request& asked,
                                               const std::function<bool(const PodRecord*)>& can_go);

// The running pods without which the placement's hosts are known to suit them.
Pods victims_in_proofs(const Cache& cache, const GangGroup& group, const Placement& placement);

}  // namespace slicepack::engine
