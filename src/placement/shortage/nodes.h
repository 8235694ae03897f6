#pragma once

#include "placement/reason.h"
#include "placement/request.h"
#include "placement/view.h"

namespace slicepack::shortage {

// Explains a shortage of nodes, by the member that has the least room to spare.
Reason node_shortage(const View& view, const GangRequest& gang, size_t option, int gangs,
                     bool feasible);

}  // namespace slicepack::shortage
