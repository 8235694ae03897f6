#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "placement/request.h"
#include "placement/view.h"

// Affinity and spread among the members of a request, where they cross the parts that the planner
// places one after another.
namespace slicepack {

// One for each member, gang by gang. Some may be null.
std::vector<const Footprint*> footprints_of(std::span<const GangRequest> gangs);

// Whether the rules of a member in the gang's slice depend on where a member outside it is, or the
// reverse.
bool ties_inside_to_outside(const Fleet& fleet, const GangRequest& gang);

// Whether the rules of one gang's member depend on where another gang's member is.
bool ties_gangs(const Fleet& fleet, const Request& request);

// Each domain of each key on which affinity ties gangs together, by name.
std::vector<Domain> meeting_places(const Fleet& fleet, const Request& request);

// Whether kube-scheduler would accept every member on its host, in some order.
bool holds_up(const View& view, const Request& request, const Placement& placement);

}  // namespace slicepack
