#pragma once

#include "engine/requests.h"
#include "engine/state.h"

// Berths and claims: the room that gangs have, kept in step with their members and their hosts.
namespace slicepack::engine {

// Records a plan. Whoever else had reserved that room is told.
void reserve(State& s, Unit& unit, const Draft& draft, const GangPlacement& placement,
             size_t option);

// The same for a whole request, which ends the unit's holds. Returns whether someone has lost a
// reservation, and is not back in the queue yet.
bool reserve_all(State& s, Unit& unit, const std::vector<Draft>& drafts,
                 const Placement& placement);

enum class Freed { kAnnounced, kQuietly };
void release_berth(State& s, Unit& unit, Berth& berth, Freed freed = Freed::kAnnounced);
void release_all(State& s, Unit& unit);
// Gives back the unit's share of the barrier's connections.
void leave_barrier(State& s, Unit& unit);

// Seats new members, and releases what no longer fits: all of it, unless the unit has started.
void refit(State& s, Unit& unit);

// The slice that a seated member would be in; empty if none.
std::string slice_of_seat(const State& s, const PodRecord& record);
// The seat stays reserved, for a replacement.
void leave_seat(PodRecord& record);
// The member is being bound: its own load takes the seat's place.
void use_seat(State& s, PodRecord& record);

// Claims the slices that the gang's bound members are in, and no others.
void update_claims(State& s, Gang& gang);
void drop_claims(State& s, Gang& gang);

// Tells a unit or a hold that its room on this host may no longer be there.
void disturb(State& s, OwnerId owner, HostId host);
// Disturbs those whose room a new load takes.
void note_load(State& s, LoadRef ref);

}  // namespace slicepack::engine
