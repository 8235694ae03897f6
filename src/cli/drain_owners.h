#pragma once

#include <set>
#include <string>

#include "kube/access/client.h"
#include "model/config.h"
#include "report/drain_plan.h"

namespace slicepack {

// Has the victims' own controllers delete them where that can be done, so that they count no
// failure. The scheduler resumes what this suspends. Returns the UIDs of the pods that are going.
std::set<std::string> evict_through_owners(Client& client, const Config& config,
                                           const DrainPlan& plan);

}  // namespace slicepack
