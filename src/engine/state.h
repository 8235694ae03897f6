#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/usage.h"
#include "model/digest.h"
#include "model/pod.h"
#include "model/resources.h"
#include "model/time.h"
#include "workload/workload_owner.h"

// What the engine must remember, because the cluster's objects do not show it. A new process that
// is given the State decides as the old one would have. Any part may be missing: that costs
// history, and never splits a gang.
namespace slicepack::state {

// A Digest of a group's key, or of a workload key (the name that lasts from attempt to attempt).
using Key = uint64_t;

// A place in the queue. The smaller value is earlier.
struct Place {
  Time since;
  uint64_t arrival = 0;  // Decides between equal times, which Kubernetes states in whole seconds.

  auto operator<=>(const Place&) const = default;
};

// The terms on which a guest was let into held room. Editing the guest's pods does not change them.
struct Loan {
  std::vector<Key> lenders;  // Workloads.
  bool interruptible = false;
  std::optional<Duration> max_runtime;

  bool operator==(const Loan&) const = default;
};

// What a workload keeps when its pods are replaced.
struct Seniority {
  Place place;
  std::optional<Time> admitted_at;  // When the group got room. Its team counts it in this order.
  std::optional<Time> started_at;   // When its first member was bound.
  std::optional<Loan> loan;
  // The workload's priority, if later members have lowered it below that of its first members.
  std::optional<int32_t> lowered_to;

  // What remains once the workload has lost its room.
  [[nodiscard]] Seniority without_room() const {
    return {.place = place, .lowered_to = lowered_to};
  }

  bool operator==(const Seniority&) const = default;
};

// Why a group that had room did not start.
struct Failure {
  enum class Kind { kRefused, kBindingRefused, kTimedOut };

  Kind kind = Kind::kRefused;
  std::string pod;
  std::string node;
  std::string message;
  int arrived = 0;
  int expected = 0;

  bool operator==(const Failure&) const = default;
};

// A group's failures to start since its members last changed.
struct Backoff {
  int count = 0;
  Time failed_at;
  Time until;
  // Before this time the group may not hold room, nor evict if `evicted_in_vain` is set.
  Time trusted_at;
  bool evicted_in_vain = false;
  std::optional<Failure> cause;

  bool operator==(const Backoff&) const = default;
};

// A waiter's progress in holding room, and its rests from holding after it has given up.
struct Patience {
  std::optional<int> fewest_blockers;
  Time gained_at;
  Time rests_until;
  int rests = 0;
  std::vector<Key> outlasted;  // Groups and pods still in the way when the waiter last gave up.

  bool operator==(const Patience&) const = default;
};

// The history of one gang or gang set.
struct History {
  Seniority seniority;
  // The group with which this expedited group has swapped places; its own key if it was first
  // already.
  std::optional<Key> swapped_with;
  Backoff backoff;
  bool timed_out = false;  // The group has been incomplete for a whole assembleTimeout.
  Patience patience;
  bool has_evicted = false;
  // The group has cleared room, and no pod in that room has proved stuck so far.
  bool awaits_victims = false;
  // How often a pod in cleared room has proved stuck, or the group has left such room.
  int failed_evictions = 0;
  // The UID of one stuck pod for each such failure, until the pod has gone.
  std::vector<std::string> stragglers;
  // When the group first put off a start in another waiter's held room.
  std::optional<Time> detour_since;
  std::optional<Time> incomplete_since;
  // Since when each gang has been stopped. The gangs of a set that have no room at all are under
  // the group's own key.
  std::map<Key, Time> broken_since;
  std::optional<Time> stopped_since;  // Since when no other gang has made up for the stopped gangs.

  bool operator==(const History&) const = default;
};

// Room on nodes: a spot for each member, and the nodes of the slices that are exclusive to a gang.
struct Room {
  struct Spots {
    Resources amount;
    std::vector<std::string> nodes;  // A node is listed once for each spot on it.

    bool operator==(const Spots&) const = default;
  };

  std::vector<Spots> spots;
  std::vector<std::string> exclusive;

  bool operator==(const Room&) const = default;
};

enum class HoldKind {
  kWait,     // For a long wait. Other pods keep running in the room until they end.
  kCleared,  // Nothing is in the way but pods that are leaving.
  kRestart,  // A workload's own room, between two sets of pods.
  kMove,     // New room for a workload that was evicted to go there.
};

struct Hold {
  HoldKind kind = HoldKind::kWait;
  Room room;
  std::vector<std::string> slices;  // Names, if the room comes from a plan.
  Time since;
  bool was_reserved = false;  // The room was a reservation, which no waiter's hold could take.

  bool operator==(const Hold&) const = default;
};

// What is needed of a started group if its pods end while no process is watching.
struct Run {
  std::string name;      // NAMESPACE/NAME
  std::string workload;  // The workload key (NAMESPACE/NAME), which its replacement will share.
  bool has_peers = false;
  int32_t priority = 0;
  std::optional<WorkloadOwner> owner;
  Room room;
  bool has_failed = false;  // A member has failed since the group was last whole.
  // The room that the group has now, if that differs from `room`, to which pins would bring it
  // back.
  std::optional<Room> interim_room;
  std::optional<int> bound;  // How many members are bound, while the group is incomplete.
  bool is_spare = false;     // A gang that its elastic set can do without.
  std::string topology;      // The topology that all its TPU gangs name, if they agree.

  bool operator==(const Run&) const = default;
};

// A gang or gang set that has pods.
struct Group {
  Key key = 0;
  History history;
  std::optional<Run> run;
  std::optional<Hold> hold;
  // A digest of the oldest pod's UID, if the pods have no ranks. Each process numbers such gangs
  // anew until they start, so `key` may then name another group.
  Key pod = 0;
  // For a waiter: lets its next pods keep its age if the present pods go while no process is
  // watching.
  std::string workload;
  std::optional<WorkloadOwner> owner;

  bool operator==(const Group&) const = default;
};

// A workload whose pods have ended or were evicted, and whose new pods have not started.
struct Restart {
  Key group = 0;  // The key of the old pods' group.
  std::string name;
  std::string workload;
  int32_t priority = 0;
  std::optional<WorkloadOwner> owner;
  Seniority seniority;
  std::vector<std::string> pods;   // UIDs of the old pods, until all have gone.
  std::optional<Time> drained_at;  // When the last old pod had gone.
  Duration grace{};                // How long after `drained_at` the new pods may take.
  std::optional<Hold> hold;
  bool is_spare = false;
  std::string topology;

  bool operator==(const Restart&) const = default;
};

// An eviction that is decided, and whose pods may not be marked yet.
struct Eviction {
  std::string uid;  // Of one pod, whose gang or gang set is evicted with it.
  EvictionCause cause = EvictionCause::kPreemption;
  std::string message;
  Time decided_at;

  bool operator==(const Eviction&) const = default;
};

// How often one workload's attempts have failed first on one machine, soon after they started.
struct EarlyFailures {
  enum class Blame {
    kUnknown,
    kMachine,   // The workload has since run elsewhere.
    kWorkload,  // It has failed in the same way elsewhere.
  };
  Key workload = 0;
  Key ns = 0;
  int count = 0;
  Time at;            // When the last failure happened.
  Duration lasted{};  // The longest of those attempts.
  Blame blame = Blame::kUnknown;
  // A digest of the owner's UID, as a job that is submitted again may have been fixed.
  Key owner = 0;

  bool operator==(const EarlyFailures&) const = default;
};

// What has lately gone wrong on one machine.
struct Machine {
  std::vector<EarlyFailures> failures;
  std::vector<Time> outages;  // When each ended.
  std::optional<Time> down_since;

  bool operator==(const Machine&) const = default;
};

// Where kube-scheduler would accept a waiting member that has a rule that we do not model.
struct Proofs {
  struct Host {
    std::string node;
    std::vector<std::string> victims;  // UIDs of the pods that must go first.

    bool operator==(const Host&) const = default;
  };

  std::string uid;  // Of the member.
  std::vector<Host> hosts;

  bool operator==(const Proofs&) const = default;
};

// A partition with which forming a dynamic slice has failed, and has not succeeded since.
struct FailedPartition {
  std::string shape;
  std::string id;
  int failures = 0;
  std::string cause;  // Of the last failure.
  bool is_refusal = false;
  std::optional<Time> rests_until;

  bool operator==(const FailedPartition&) const = default;
};

struct Booking {
  std::vector<std::string> slices;  // The keys of the slices chosen for the booking.
  bool has_opened = false;  // A booking opens before its start, so that victims can end in time.

  bool operator==(const Booking&) const = default;
};

struct State {
  Time saved_at;
  std::vector<Group> groups;
  std::vector<Restart> restarts;
  std::vector<Eviction> evictions;
  std::vector<Proofs> proofs;
  std::vector<FailedPartition> partitions;
  std::map<Key, Time> moved_at;      // By workload.
  std::map<Key, Time> timed_out_at;  // By workload: its last eviction for incompleteTimeout.
  std::map<Key, Time> refused_at;    // By workload: the refusal, if any, that led to that eviction.
  std::map<Key, Time> denied_at;     // By pod UID: since when dry runs of its eviction have failed.
  std::map<Key, Machine> machines;   // By Node::machine.
  std::map<Key, Booking> bookings;   // By name.
  Usage usage;

  bool operator==(const State&) const = default;
};

}  // namespace slicepack::state

namespace slicepack::engine {

inline state::Key key_of(std::string_view name) { return Digest().add(name).value(); }

}  // namespace slicepack::engine
