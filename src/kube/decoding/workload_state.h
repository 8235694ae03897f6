#pragma once

#include <string>

#include "kube/decoding/json.h"
#include "workload/workload_owner.h"

// What a workload's own object tells people.
namespace slicepack {

// For a Job whose activeDeadlineSeconds is running, what that means for a wait. Otherwise empty.
std::string deadline_warning(Json object);

// Why the workload has no pods, if its object says: "suspended", "failed (REASON: MESSAGE)".
// Otherwise empty.
std::string describe_inactivity(Json object);

}  // namespace slicepack
