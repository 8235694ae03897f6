#pragma once

#include "engine/core/context.h"
#include "placement/fleet.h"
#include "placement/need.h"

namespace slicepack::engine {

// Whether checking one pod against every node would take longer than a quantum of planning. The
// check cannot be interrupted, so reports skip an expensive check. Never true where planning has no
// step limit. `footprint` may be null.
bool is_expensive_to_check(const Context& context, const Fleet& fleet, const Need& need,
                           const Footprint* footprint);

}  // namespace slicepack::engine
