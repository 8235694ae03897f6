#pragma once

#include "engine/core/context.h"
#include "placement/fleet.h"
#include "placement/need.h"

namespace slicepack::engine {

// Whether checking one pod against every node would take longer than a turn of planning. Such a
// check cannot be cut short, so a report does without it. Never true where turns have no limit.
// `footprint` may be null.
bool is_expensive_to_check(const Context& context, const Fleet& fleet, const Need& need,
                           const Footprint* footprint);

}  // namespace slicepack::engine
