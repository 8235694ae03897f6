#pragma once

#include <optional>

#include "engine/schedule/turn.h"

// Who may be a victim, on what grounds, and at what cost. The grounds are a lower tier, or a fact
// about the victim: it is a guest, or has been incomplete or stopped for too long.
namespace slicepack::engine {

// These give nothing for an owner that must stay.
std::optional<EvictionCause> grounds_against(const Turn& turn, OwnerId owner);
std::optional<Cost> cost_of_evicting(const Turn& turn, OwnerId owner);
// The cost of evicting the owner, whoever the preemptor is. The victim's tier is left out.
std::optional<Cost> cost_of_ending(const Facts& facts, OwnerId owner);

// Decides between owners that cost the same, alike in every process.
Lot lot_of(const Facts& facts, OwnerId owner);

// The groups that go with a victim, as their elastic set cannot run without it.
std::vector<GroupId> dependants_of(const Turn& turn, OwnerId victim);

// The pods that would be evicted. A group that has only a reservation loses none.
Pods pods_of(const Facts& facts, OwnerId owner);
// Whether nothing but the waiter's guarantee lets it evict this owner, which has no chips.
bool is_bystander(const Turn& turn, OwnerId owner);

// A key that all the groups of one Job, JobSet or other owner share.
state::Key owner_key_of(const GangGroup& group);
// Nothing unless the workload has started, has chips, and its team has a maxRuntime.
std::optional<Time> end_of_max_runtime(const Quota& quota, const Workload& workload);
// These set the workload's alarm if the time is yet to come. has_had_its_time is about minRunTime.
bool is_past_max_runtime(const Facts& facts, const Quota& quota, const Workload& workload);
bool has_had_its_time(const Facts& facts, const Workload& workload);
bool has_outstayed_loan(const Facts& facts, const Workload& workload);

bool is_guest_of(const state::Seniority& guest, const GangGroup& holder);

}  // namespace slicepack::engine
