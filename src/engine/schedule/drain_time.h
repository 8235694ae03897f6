#pragma once

#include <vector>

#include "engine/workloads/facts.h"
#include "placement/request.h"

namespace slicepack::engine {

// The longest that a gang waits for pods to end, if it has another way to start.
inline constexpr Duration kShortDrain = std::chrono::minutes(1);
// The API server's clock says when a pod must end, and it may differ from ours.
inline constexpr Duration kClockSkew = std::chrono::seconds(30);

// When the terminating pods that use the host's chips will have gone.
Time drained_at(const Facts& facts, const Host& host);
Time drained_at(const Facts& facts, const Placement& placement);

// The hosts of the placement's members, and of its exclusive slices.
std::vector<const Host*> hosts_of(const Placement& placement);

}  // namespace slicepack::engine
