#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/gangs/requests.h"
#include "engine/schedule/hazards.h"
#include "engine/schedule/narrowing.h"
#include "engine/schedule/quota.h"
#include "placement/victims.h"

// One group's turn in the pass: what it is asked, and what is decided.
namespace slicepack::engine {

// A reason with its stable text. Groups that wait for the same thing share one.
struct WaitReason {
  Reason reason;
  std::optional<why::PodInTheWay> blocker;
  std::string text;
};
using WaitReasonPtr = std::shared_ptr<const WaitReason>;

inline WaitReasonPtr wait_reason(Reason reason,
                                 std::optional<why::PodInTheWay> blocker = std::nullopt) {
  std::string text = describe(reason, Detail::kStable) + (blocker ? describe(*blocker) : "");
  return std::make_shared<const WaitReason>(std::move(reason), std::move(blocker), std::move(text));
}

// What a group asks for in one tier.
struct Bid {
  Entitlement entitlement = Entitlement::kBorrowed;
  RequestPtr request;
  RequestPtr within_limit;              // Null if the team's limit leaves nothing.
  std::optional<why::TeamLimit> limit;  // Set if the limit narrows the request at all.
};

// A summary of a team's open bookings of one shape.
struct BookedShape {
  std::set<HostId> other_hosts;  // Of the slices of that shape that were not chosen.
  std::set<HostId> rival_hosts;  // Chosen for bookings of other shapes at the same time.
  // A victim with a shorter grace period need not go yet. Zero once a booking starts.
  Duration least_grace{};
  Time start = Time::max();  // Of the earliest booking.

  bool operator==(const BookedShape&) const = default;
};

// A group on a detour could start without victims, so it evicts only borrowers within these limits.
struct VictimLimit {
  Tier tier;
  Duration grace;
};

enum class DetourStage : uint8_t { kNotBegun, kEvicting, kDraining, kOver };

// All that depends on the clock, or on the group's place in the order, is settled here. A decision
// reads only this, the fleet and the victims, which is what lets the memo skip it.
struct Turn {
  const Facts& facts;
  const Workloads& workloads;
  const Quota& quota;
  const Hazards& hazards;
  const Workload& workload;
  const GangGroup& group;
  const Bid& bid;
  Contender self;
  const Owners* passed = nullptr;  // The holds and nominated pods that the group may ignore.
  const Hold* held = nullptr;      // The group's hold, if that is of this tier.
  std::vector<HoldId> lent;        // The holds that would take the group as a guest.
  std::optional<Reason> gated;     // Set if the Gate keeps the group from getting room now.
  bool is_last = true;             // The group has no further turn in a lower tier.
  // The group has the members that it needs to start, and no limit other than room would stop it.
  bool could_start = false;
  bool is_assembling = false;  // The members start together, and some are yet to come.
  bool may_clear = false;      // Somebody may be a victim, and the group could use the room.
  bool is_vetted = false;      // No member is in doubt, or may be rejected outright.
  // The group was lately evicted as incomplete, or has failed to start, so it leaves others the
  // room that they are about to use.
  bool yields = false;
  // Members have just begun to leave. In case all do, their places stay where they were.
  bool stays_put = false;
  bool starves = false;
  bool may_hold = false;
  bool may_move = false;  // Other gangs may be moved to make room for the group.
  bool is_out_of_patience = false;
  bool awaits_straggler = false;
  bool is_unbacked = false;  // The group could preempt, if its missing pods were known to come.
  // Only free room is tried: the last search for victims or for a hold was too recent.
  bool only_fits = false;
  std::vector<const Gang*> to_relocate;  // Gangs that have been stopped for relocateAfter.
  std::vector<const Gang*> failing;      // Gangs that keep failing on one of their hosts.
  // With room for to_relocate and for what the group lacks, no member would be left on a lost host.
  bool would_run = false;
  const BookedShape* booking = nullptr;  // Set only if the tier is booked.
  bool breaks_deadlock = false;          // The group may take the room of stopped groups behind it.
  DetourStage detour = DetourStage::kNotBegun;
  std::optional<VictimLimit> victim_limit;

  [[nodiscard]] const Fleet& fleet() const { return facts.fleet(); }
  [[nodiscard]] bool may_preempt() const {
    return facts.config().preemption && group.summary.may_preempt;
  }
};

// Room for one gang.
struct Grant {
  Draft draft;
  GangPlacement placement;
  size_t option = 0;
};

struct Victim {
  OwnerId owner;
  EvictionCause cause = EvictionCause::kPreemption;
  Tier tier;
  std::optional<Hold> new_room;  // For a move.
};

// What a group should have after its turn.
struct Verdict {
  // For a group that has started, these take the place of its provisional reservations.
  std::optional<std::vector<Grant>> grants;
  bool returns = false;                // The grants are in room that was held for the group.
  std::vector<HoldId> lenders;         // Others' holds whose room the grants are in.
  std::optional<Hold> hold;            // If absent, the group loses any hold that it has.
  std::vector<Victim> victims;         // To evict for that hold.
  std::vector<OwnerId> later_victims;  // A booking evicts these nearer to its start.
  std::vector<Bind> bindings;          // To try as a dry run first.
  Pods to_leave;                       // The group's own pods to evict later. Also in the dry run.
  const Gang* relocated = nullptr;     // The group's own gang, evicted to restart in `hold`.
  std::optional<state::Patience> patience;
  bool backs_off = false;
  bool detours = false;  // The group could start now, but makes a detour.
  WaitReasonPtr reason;  // Null if the group lacks nothing.
};

// A hold on the placement's room.
inline Hold hold_on(HoldKind kind, const Request& request, const Placement& placement) {
  Hold hold{.kind = kind, .room = Room::of(request, placement)};
  for (const GangPlacement& gang : placement.gangs) {
    for (const Slice* slice : gang.slices) hold.slices.push_back(slice->name);
  }
  return hold;
}

}  // namespace slicepack::engine
