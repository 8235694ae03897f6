#pragma once

#include "engine/state.h"

// Says why things wait: in filter replies, in events, and in the status.
namespace slicepack::engine {

// Added to a unit's id, this names the alarm for its next event, which needs no new plan.
inline constexpr OwnerId kEventAlarm = OwnerId{1} << 63;

// Nothing for a gang that runs whole.
std::optional<Reason> reason_of(const State& s, const Gang& gang);
std::string reason_for(const State& s, const Gang& gang, Detail detail);
// For a member that is not bound.
Reason reason_of(const State& s, const PodRecord& member);
std::string reason_for(const State& s, const PodRecord& member, Detail detail);

void set_verdict(State& s, Unit& unit, VerdictPtr verdict);

// Writes an event if the unit's reason has changed, though not for every passing state.
void review_announcement(State& s, Unit& unit);
void announce_start(State& s, Unit& unit);
void announce(State& s, const Unit& unit, std::string_view reason, std::string message);
// Writes an event for a pod that is invalid: kube-scheduler may never call for it.
void announce_mistake(State& s, PodRecord& record);

}  // namespace slicepack::engine
