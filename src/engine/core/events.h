#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/core/ids.h"
#include "model/pod.h"
#include "model/workload_object.h"
#include "placement/host.h"

// What a module tells later modules. A module receives the events for which it has an `on`
// overload. Pointers are safe: a record is erased only once every event has been delivered.
namespace slicepack::engine {

struct PodRecord;
struct Gang;
struct GangGroup;

// From cache.

// An object that rules read has changed, so the outcome may change for any waiter that has a rule.
struct CatalogChanged {};
// A new rule may tell apart waiters that were alike, or select a waiter that no rule applied to.
struct LikenessChanged {};

// A Slice object, or the result of forming one, has changed what these hosts can be used for.
struct SlicesChanged {
  std::vector<HostId> hosts;
};
struct FormingFailed {
  std::vector<HostId> hosts;
};
struct ResourceClaimChanged {
  std::string key;
};

// A workload object was added, changed or deleted, or its kind has become readable or unreadable.
struct WorkloadChanged {
  WorkloadRef name;  // Without its UID.
};

// From gangs.

struct MemberJoined {
  const PodRecord* pod;
  GangId gang;
};
struct MemberLeft {
  const PodRecord* pod;
  const Gang* gang;
};
// The gang has left the group: it has no pod any more, or its pods name another set.
struct GangLeft {
  GangId gang;
  GroupId group;
  bool dissolved = false;
  bool was_started = false;  // Whether the group had started.
};
struct GangRecounted {
  const Gang* gang;
};
struct GroupRecounted {
  const GangGroup* group;
  bool was_started = false;
  bool members_changed = false;
};

// From ledger.

// The cache publishes this too, when a node can attach more volumes.
struct RoomFreed {
  HostId host;
};
// Like RoomFreed, for more hosts than are worth naming.
struct DomainFreed {};
// A pod that rules can see from other nodes has come or gone.
struct NeighbourChanged {
  FootprintPtr pod;
};
// A node or a permanent load has changed, and with it what is feasible.
struct FleetChanged {};
// The room that a group has reserved on the host, or that a hold keeps there, may be gone.
struct Displaced {
  OwnerId owner;
  HostId host;
  OwnerId by;  // No owner, if the node itself has changed.
};
struct SlotsReserved {
  GroupId group;
};
// The group has let go of a reservation.
struct Released {
  GroupId group;
};

// From commit.

struct BindingBegan {
  const PodRecord* pod;
};
// The binding's result is now known. Unless the binding has failed, the pod is on the host.
struct BindingEnded {
  const PodRecord* pod;
  HostId host;
};
struct BindingWritten {
  const PodRecord* pod;
};
// The API server has refused the binding with this error.
struct BindingRefused {
  const PodRecord* pod;
  std::string error;
};
// Another replica leads, so the binding is not repeated.
struct BindingAbandoned {
  const PodRecord* pod;
};

// In these two events `pod` is one pod of the victim, which is a gang, a gang set or a single pod.
// EvictionDecided comes once, from the leader that has chosen the victim.
struct EvictionDecided {
  const PodRecord* pod;
};
struct Evicting {
  const PodRecord* pod;
  std::string message;
};

struct DryRunEnded {
  GroupId asker;
};
// A dry run has shown that the API server would refuse the binding.
struct BindingDenied {
  const PodRecord* pod;
  std::string error;
};
// A pod that could not be evicted may be tried again.
struct DenialEnded {};

// From workloads.

struct HostHistoryChanged {};

// From schedule.

// An unstarted group has room for all its members.
struct Reserved {
  const GangGroup* group;
  size_t members = 0;
  bool after_refusal = false;
};
struct ReasonChanged {
  const GangGroup* group;
};
struct Preempting {
  const GangGroup* group;
  size_t pods = 0;
  const PodRecord* stuck = nullptr;  // An earlier victim that has not ended.
  bool by_priority = true;           // Every victim is evicted for its lower priority.
};

// From direct.

// The group's members are now bound directly, or no longer are.
struct PathChanged {
  const GangGroup* group;
};

// From direct and handoff. Unlike other events it goes to an earlier module, commit, which then
// binds the members. That is what starts a gang.

struct MembersAccepted {
  const GangGroup* group;
  std::vector<const PodRecord*> pods;
  Path path = Path::kExtender;
};

using Event =
    std::variant<CatalogChanged, LikenessChanged, SlicesChanged, FormingFailed,
                 ResourceClaimChanged, WorkloadChanged, MemberJoined, MemberLeft, GangLeft,
                 GangRecounted, GroupRecounted, RoomFreed, DomainFreed, NeighbourChanged,
                 FleetChanged, Displaced, SlotsReserved, Released, BindingBegan, BindingEnded,
                 BindingWritten, BindingRefused, BindingAbandoned, EvictionDecided, Evicting,
                 DryRunEnded, BindingDenied, DenialEnded, HostHistoryChanged, Reserved,
                 ReasonChanged, Preempting, PathChanged, MembersAccepted>;

}  // namespace slicepack::engine
