#pragma once

#include <optional>

#include <set>
#include "chaos/picture.h"
#include "engine/tier.h"

// What the docs promise a workload, in the scenario's own numbers.
namespace slicepack::chaos {

// Whether tiers, guarantees and bookings let `taker` take `holder`'s room.
bool may_take(const Workload& taker, Tier high, const Workload& holder, Tier low);

// These two return nothing if the team's settings do not name the chips that the workload uses.
std::optional<int64_t> guarantee_of(const World& world, const Workload& workload);
std::optional<int64_t> limit_of(const World& world, const Workload& workload);
// The chips of the workload's shape that its team has booked for now; or with `ahead`, for any time
// up to that much later.
int64_t booked_for(const World& world, const Workload& workload, Duration ahead = {});
// A booking opens ahead of its start, by at most the longest grace period.
bool may_be_booked(const World& world, const Workload& workload);
// Whether the team has a booking of the workload's shape, for any time.
bool is_bookable(const World& world, const Workload& workload);
bool shares_shape(const Workload& one, const Workload& other);
std::optional<Duration> max_runtime_of(const World& world, const Workload& workload);
// Whether maxRuntime lets `taker` take `holder`'s room, once `holder` has run for that long.
// `freed` is what `holder` is charged.
bool may_end_overrun(const Workload& taker, Tier own, const Workload& holder, Tier theirs,
                     int64_t freed);
bool shares_quota(const Workload& one, const Workload& other);
// The chips that one whole gang of the workload, or its whole set, keeps from others.
int64_t charge_of(const Workload& workload);

// Judged by what the workload's team runs.
bool is_past_limit(const Picture& picture, const Workload& workload,
                   const std::set<const Workload*>& left_out = {});
// G8, for a gang or set that has just started.
void check_limit(const Picture& picture, const Workload& workload);

// A workload that was evicted as incomplete gets only free room while it lacks pods, and at first
// no room at all.
bool is_on_probation(const World& world, const Workload& workload);
// Whether the waiter's gang or set is sound, and has every pod that it needs for a start.
bool is_ready(const Picture& picture, const Placed& waiter);
bool has_its_members(const Picture& picture, const Placed& waiter);

// Whether all the pods of its gang or set exist, or an owner that slicepack can read asks for them.
bool is_backed(const Picture& picture, const Placed& member);

}  // namespace slicepack::chaos
