#pragma once

#include <unordered_map>

#include "engine/status/modules.h"

namespace slicepack::engine {

// By when waiters will start, if everyone ends by their declared time, nobody is evicted, and
// nobody new goes ahead of them. A waiter is left out if that cannot be told, or is too dear to
// work out.
std::unordered_map<GroupId, Time> forecast_starts(const StatusModules& modules);

}  // namespace slicepack::engine
