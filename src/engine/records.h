#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/effects.h"
#include "placement/reason.h"
#include "placement/request.h"
#include "placement/view.h"

// What the engine remembers. All of it can be rebuilt from nodes and pods, apart from timers and
// what kube-scheduler has said so far.
namespace slicepack::engine {

struct Gang;
struct Unit;
struct PodRecord;

// Room on one host for one member, which need not exist yet.
struct Seat {
  HostId host = 0;
  std::optional<LoadRef> load;  // Absent once the member is bound.
  NeedPtr need;
  std::optional<int> rank;
  bool outside = false;
  bool draining = false;  // The room is still used by a terminating pod.
  PodRecord* pod = nullptr;
};

// What a gang's members must agree on.
struct Spec {
  int size = 0;
  bool size_stated = false;
  std::vector<std::string> topologies;
  bool sub_slice = false;
  std::map<std::string, Strategy> strategies;
  std::shared_ptr<const std::vector<Selector::Term>> bundles;

  bool operator==(const Spec&) const = default;
};

// The reservation of one gang, which need not exist yet either.
struct Berth {
  Gang* gang = nullptr;
  Spec spec;
  size_t option = 0;
  std::vector<Seat> seats;  // Never resized: pods point into it.
  std::vector<LoadRef> claims;
  std::vector<std::string> slices;  // Names.
  // Some member has no seat, or a draining one, so a better plan may turn up.
  bool makeshift = false;
  Time planned_at;
};

// The pod's nominatedNodeName and wake annotation, as we want them and as we have written them.
struct Nomination {
  std::string target;
  std::string
      disowned;  // A node that kube-scheduler has nominated the pod to, and that we refuse it.
  bool nudge = false;  // Write even if nothing else differs, to make kube-scheduler look again.
  bool queued = false;
  bool writing = false;
  std::optional<Nominate> unconfirmed;  // Written, and not shown by the watch yet.
  int failures = 0;
  Time retry_at;
};

// Signs that kube-scheduler will not have the pod on its planned host.
struct Strikes {
  int count = 0;
  std::optional<Time> next;  // When to renew the nomination, or to count a silence.
  bool renewed = false;
  bool asleep = false;          // Its own filters left no node, so it will not call us.
  std::vector<HostId> offered;  // What it offered in that host's place.
};

enum class Binding { kNone, kWriting, kRetrying, kDone };

// The part of a record that exists only until the watch shows the pod bound.
struct Pending {
  Time known_since;
  bool confirmed = false;  // By the watch, not only by a call.
  bool seen = false;       // In a filter or preempt call.
  std::string excused;     // A PodScheduled message that a later call has outdated.
  std::string announced;

  Seat* seat = nullptr;
  std::optional<HostId> planned;  // The seat's host, as last acted on.
  std::optional<LoadRef> steer;   // Room held for a single pod that we sent to a node.
  Time steered_at;
  int steers = 0;
  std::optional<std::string> parked;  // Its key in State::parked.

  Nomination nomination;
  Strikes strikes;
  std::vector<HostId> refused;  // Sorted.
  Time refused_until;

  std::vector<HostId> allowed;  // By the last filter reply.
  std::optional<CallId> call;
  Time call_since;
  bool has_arrived = false;
  Binding binding = Binding::kNone;
  std::string binding_node;
  int binding_failures = 0;
  Time binding_retry_at;
};

struct PodRecord {
  OwnerId id = 0;  // Also the order in which pods became known.
  Pod pod;         // Without the parts that nothing will read again.
  bool ours = false;
  NeedPtr need;
  NeedPtr base_need;  // Without the bundle selector.
  std::shared_ptr<const Membership> membership;
  std::unique_ptr<Mistake> mistake;
  std::unique_ptr<Pending> pending;

  std::optional<LoadRef> load;
  Gang* gang = nullptr;
  std::string slice;    // As assigned with the binding.
  bool doomed = false;  // We are evicting it.

  [[nodiscard]] bool live() const { return pod.phase == PodPhase::kActive && !pod.terminating; }
  // A binding that has begun counts.
  [[nodiscard]] bool bound() const { return !node().empty(); }
  [[nodiscard]] const std::string& node() const {
    return pending ? pending->binding_node : pod.node;
  }
};

// A count of a gang's members, taken again whenever they change.
struct Roll {
  Spec spec;
  const PodRecord* lead = nullptr;   // The member that speaks for the gang, and models stand-ins.
  const PodRecord* first = nullptr;  // The one that gets the events.
  std::vector<PodRecord*> bound;
  std::vector<PodRecord*> unbound;  // Without the surplus.
  int present = 0;                  // Live, companions and surplus left out.
  int missing = 0;                  // Neither live nor succeeded.
  bool as_created = false;
  bool evicting = false;
  bool may_preempt = true;
  int32_t top_priority = INT32_MIN;
  int32_t least_priority = INT32_MAX;
  std::optional<Reason> disagreement;
};

struct Gang {
  std::string ns;
  std::string id;  // The value of assigned-gang.
  std::string family;
  int part = 0;
  std::string name;
  Unit* unit = nullptr;
  std::vector<PodRecord*> members;  // Live, oldest first.
  std::vector<PodRecord*> succeeded;
  int counted = 0;  // Members and succeeded pods, without companions.

  Roll roll;
  bool roll_stale = true;
  bool seats_stale = false;
  bool moved = false;  // A member was bound other than in its seat.
  Berth* berth = nullptr;
  std::vector<LoadRef> claims;       // On the slices of its bound members, draining ones too.
  std::vector<std::string> claimed;  // Their keys; empty during an eviction.
  std::optional<Time> broken_since;

  [[nodiscard]] bool started() const { return !roll.bound.empty(); }
};

// A reason with its stable text. Gangs that wait for the same thing share one.
struct Verdict {
  Reason reason;
  std::string text;
};
using VerdictPtr = std::shared_ptr<const Verdict>;

inline VerdictPtr verdict_of(Reason reason) {
  std::string text = describe(reason, Detail::kStable);
  return std::make_shared<const Verdict>(std::move(reason), std::move(text));
}

// The order of the queue.
struct Place {
  bool unstarted = true;
  int64_t minus_priority = 0;
  Time created;
  OwnerId id = 0;

  auto operator<=>(const Place&) const = default;
};

// A count of a unit's gangs.
struct Muster {
  std::vector<Gang*> active;  // Those with live members, without the surplus.
  int size = 1;
  int gangs_missing = 0;
  bool started = false;
  bool together = true;
  bool may_preempt = true;
  int32_t top_priority = INT32_MIN;
  int32_t least_priority = INT32_MAX;
  Time created;
  std::optional<Reason> disagreement;
  std::optional<Reason> incomplete;
};

// Timeouts and refusals since the members last changed.
struct Setbacks {
  int count = 0;
  Time until;       // The end of the back-off.
  Time trusted_at;  // Before this it may not hold room.
  VerdictPtr cause;
  int refusals = 0;  // Since the last back-off.
  std::set<std::string> avoided_slices;
  bool evicted_in_vain = false;
};

// How keeping room against starvation has gone.
struct Patience {
  std::optional<int> least_blockers;
  Time gained_at;
  Time rests_until;
  int passes = 0;
  Owners stubborn;  // Those that outlasted a hold.
};

// What is admitted whole or not at all: a gang, or a gang set.
struct Unit {
  OwnerId id = 0;
  std::string key;
  std::string ns;
  std::string name;
  bool is_set = false;
  std::vector<Gang*> gangs;
  Muster muster;
  bool changed = true;  // Members have come, gone or changed since the last review.
  Time changed_at;

  std::list<Berth> berths;
  std::set<HostId> disturbed;  // Hosts on which its reservation may no longer hold.
  Time progress_at;
  Time released_at;
  int barrier_seats = 0;
  bool timed_out_once = false;
  Setbacks setbacks;

  std::optional<Place> place;              // While it is in the queue.
  std::shared_ptr<const Request> request;  // While it waits unstarted; shared with its like.
  bool needs_plan = false;
  Time plan_not_before;
  VerdictPtr verdict;  // Null while all is well.

  std::optional<OwnerId> hold;
  Patience patience;
  std::vector<std::string> victims;  // UIDs of the pods last evicted for it.

  std::string announced;
  std::string_view announced_code;
  Time announced_at;
  std::optional<Time> announce_at;
};

enum class HoldKind { kStarvation, kPreemption, kRelocation };

// Room kept for a waiter as it frees up. Unlike a reservation it plans no pod: the waiter stays in
// the queue, and takes whichever room is there first.
struct Hold {
  HoldKind kind = HoldKind::kStarvation;
  OwnerId unit = 0;
  Place place;
  std::string lineage;  // NAMESPACE/NAME, which outlives the unit of a relocated gang.
  std::vector<LoadRef> loads;
  std::vector<HostId> hosts;  // Sorted.
  bool disturbed = false;
  Time since;
};

struct Eviction {
  std::vector<std::string> uids;
  EvictionCause cause = EvictionCause::kPreemption;
  std::string message;
  int failures = 0;
};

}  // namespace slicepack::engine
