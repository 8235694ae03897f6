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
  RequestPtr within_limit;              // Null if its team's limit leaves it nothing.
  std::optional<why::TeamLimit> limit;  // Set if that narrows the request at all.
};

// What a team's open bookings of one shape come to.
struct BookedShape {
  std::set<HostId> other_hosts;  // Of the slices of that shape that were not chosen.
  std::set<HostId> rival_hosts;  // Chosen for bookings of other shapes at the same time.
  // A victim with a shorter grace period need not go yet. It is 0 from the start on.
  Duration least_grace{};
  Time start = Time::max();  // The earliest.

  bool operator==(const BookedShape&) const = default;
};

// For a group that could start without victims: it evicts only borrowers that are within these.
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
  const Owners* passed = nullptr;  // The holds and nominated pods that do not bind it.
  const Hold* held = nullptr;      // Its own, if that is of this tier.
  std::vector<HoldId> lent;        // The holds that would have it as a guest.
  std::optional<Reason> gated;     // Why it cannot be given room now.
  bool is_last = true;             // It has no further turn in a lower tier.
  // It has the members that it needs to start, and no limit other than room would stop it.
  bool could_start = false;
  bool is_assembling = false;  // Its members start together, and some are yet to come.
  bool may_clear = false;      // It could use room that it cleared, and somebody may be a victim.
  bool is_vetted = false;      // No member is in doubt, or may be rejected outright.
  // It was lately evicted as incomplete, or has failed to start, so it leaves others the room that
  // they are about to use.
  bool yields = false;
  // Its members have just begun to leave. In case all do, their places stay where they were.
  bool stays_put = false;
  bool starves = false;
  bool may_hold = false;
  bool may_move = false;  // Others may be moved for it.
  bool is_out_of_patience = false;
  bool awaits_straggler = false;
  bool is_unbacked = false;  // It could have victims, were the pods that it lacks known to come.
  bool only_fits = false;    // Its last search for victims or for a hold was too recent.
  std::vector<const Gang*> to_relocate;  // They have been stopped for relocateAfter.
  std::vector<const Gang*> failing;      // They keep failing on one of their hosts.
  // With room for those and for what it lacks, no member would be left on a lost host.
  bool would_run = false;
  const BookedShape* booking = nullptr;  // If its tier is booked.
  bool breaks_deadlock = false;  // It may take the room of stopped groups that are behind it.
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
  bool returns = false;                // They are in room that was held for the group.
  std::vector<HoldId> lenders;         // They are in room that is held for others.
  std::optional<Hold> hold;            // Without one, it loses the one that it has.
  std::vector<Victim> victims;         // To evict for that hold.
  std::vector<OwnerId> later_victims;  // A booking evicts these nearer to its start.
  std::vector<Bind> bindings;          // To try as a dry run first.
  Pods to_leave;                       // The same, for its own pods that it will have to evict.
  const Gang* relocated = nullptr;     // Its own gang, to evict so that it can start in that hold.
  std::optional<state::Patience> patience;
  bool backs_off = false;
  bool detours = false;  // It could start now, and does not.
  WaitReasonPtr reason;  // Null if it lacks nothing.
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
