#pragma once

#include "placement/reason.h"
#include "placement/request.h"
#include "placement/view.h"

namespace slicepack {

// Why plan() found no room in this view, and whether the request could ever fit on the present
// nodes.
Reason diagnose(const View& view, const Request& request, Miss miss);

}  // namespace slicepack
