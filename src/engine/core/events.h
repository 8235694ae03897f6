#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/core/ids.h"
#include "model/pod.h"
#include "model/workload_object.h"
#include "placement/host.h"

// What a room tells the rooms after it. A room hears those for which it has an `on`. Pointers are
// safe: a record is erased only once every event has been delivered.
namespace slicepack::engine {

struct PodRecord;
struct Gang;
struct GangGroup;

// From cache.

// Something that rules read has changed, so that any waiter that has one may fare differently.
struct CatalogChanged {};
// A new rule may tell apart waiters that were alike, or see one that had none.
struct LikenessChanged {};

// A Slice object, or how forming has gone, has changed what these hosts can be used for.
struct SlicesChanged {
  std::vector<HostId> hosts;
};
struct FormingFailed {
  std::vector<HostId> hosts;
};
struct ResourceClaimChanged {
  std::string key;
};

// An object that makes pods has come, changed or gone, or its kind can now be read or no longer.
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
  bool was_started = false;  // The group.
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

// The cache says so too, when a node can attach more volumes.
struct RoomFreed {
  HostId host;
};
// The same for more hosts than are worth naming.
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
  OwnerId by;  // Nobody, if the node itself has changed.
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
// The binding is no longer in doubt. Unless it has failed, the pod is on the host.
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

// A gang, a gang set or a single pod, of which this is one pod. The first comes once, from the
// leader that has chosen the victim.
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
  bool by_priority = true;           // Alone.
};

// From direct.

// The group's members are now bound directly, or no longer are.
struct PathChanged {
  const GangGroup* group;
};

// From direct and handoff. This one goes back to commit: it is what starts a gang.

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
