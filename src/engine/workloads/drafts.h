#pragma once

#include <span>
#include <vector>

#include "engine/gangs/requests.h"
#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"

// What a group still has to ask the planner for.
namespace slicepack::engine {

// A draft for each gang of the group, existing or not, that needs room and has no final
// reservation.
std::vector<Draft> drafts_of(const Facts& facts, const GangGroup& group);
Request request_of(const Facts& facts, const Workload& workload, std::span<const Draft> drafts);
// Whether a started group has a gang that needs room, or a provisional reservation.
bool lacks_room(const Facts& facts, const GangGroup& group);

bool wants_only_slices(const Request& request);

// Whether a change on this host could matter to the request.
bool concerns(const Request& request, const Host& host);

}  // namespace slicepack::engine
