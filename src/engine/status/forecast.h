#pragma once

#include <unordered_map>

#include "engine/status/modules.h"

namespace slicepack::engine {

// The latest start of each waiter, if all work ends by its declared time, nothing is evicted, and
// no new gang goes ahead. A waiter is left out if its start is unknown, or too expensive to work
// out.
std::unordered_map<GroupId, Time> forecast_starts(const StatusModules& modules);

}  // namespace slicepack::engine
