#pragma once

#include <span>
#include <vector>

#include "engine/gangs/requests.h"
#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"

// What a group still has to ask the planner for.
namespace slicepack::engine {

// For every gang of the group, present or not, that needs room and has none that is final.
std::vector<Draft> drafts_of(const Facts& facts, const GangGroup& group);
Request request_of(const Facts& facts, const Workload& workload, std::span<const Draft> drafts);
// Whether a started group has such a gang.
bool lacks_room(const Facts& facts, const GangGroup& group);

bool wants_only_slices(const Request& request);

// Whether a change on this host could matter to the request.
bool concerns(const Request& request, const Host& host);

}  // namespace slicepack::engine
