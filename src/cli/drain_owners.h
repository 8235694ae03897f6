#pragma once

#include <set>
#include <string>

#include "kube/access/client.h"
#include "model/config.h"
#include "report/drain_plan.h"

namespace slicepack {

// Where possible, has the victims' own controllers delete the pods, so that the controllers count
// no failure. The scheduler resumes the workloads that this suspends. Returns the UIDs of the pods
// that are going.
std::set<std::string> evict_through_owners(Client& client, const Config& config,
                                           const DrainPlan& plan);

}  // namespace slicepack
