#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/capacity_objects.h"
#include "model/node.h"
#include "model/resources.h"
#include "model/time.h"
#include "placement/footprint.h"
#include "placement/owner.h"

// The records that Fleet keeps. Everyone else only reads them.
namespace slicepack {

enum class LoadKind {
  kRunning,
  kLeaving,    // A pod that terminates or is being evicted, or an idle host of a victim's slice.
  kPermanent,  // A DaemonSet's pod or a static pod.
  kReserved,   // Room for a pod that is not bound yet.
  kNominated,  // An unbound pod that kube-scheduler keeps room for. It has a footprint.
  // No resources: the host's slice is exclusive to the owner, as with Slurm's --exclusive.
  kExclusive,
};

// The pod behind a load, for the rules.
struct Occupant {
  FootprintPtr footprint;  // Null for a load that is no pod.
  // For reasons; null for a pod that is only planned. The PodRef must outlive the load.
  const PodRef* pod = nullptr;
};

// One use of a host: a pod, a reservation, a hold, or a gang's exclusive use of the slice.
struct Load {
  uint64_t id = 0;
  OwnerId owner;
  LoadKind kind = LoadKind::kRunning;
  uint32_t position = 0;  // In its footprint's hosts.
  Resources amount;
  Occupant occupant;

  [[nodiscard]] bool is_unbound_pod() const {
    return kind == LoadKind::kReserved || kind == LoadKind::kNominated;
  }
  // Whether this load keeps other gangs out of the host's slices.
  [[nodiscard]] bool takes_host() const {
    return kind == LoadKind::kExclusive || amount.tpus() > 0;
  }
  // Whether the load is on its way out, or is a hold, which a waiter may be allowed to pass.
  [[nodiscard]] bool is_loose() const { return kind == LoadKind::kLeaving || owner.is<HoldId>(); }
};

enum class SliceKind {
  kHost,
  kPool,
  kDynamic,
  kSubSlice,
  kPlanned,  // Partitions that could be formed into a dynamic slice. No host links to it.
};

// What GKE says of a slice or partition. Less is better.
enum class Health : uint8_t {
  kHealthy,
  kUnknown,  // A probe has had no answer. No gang starts there, and none is taken to have stopped.
  kFailed,
};

struct Host;

struct FormingFailure {
  std::string cause;
  // The request itself was refused, which says nothing against the partitions.
  bool is_refusal = false;
};

// How attempts to form a slice with one partition have gone since the last success.
struct FormingHistory {
  int failures = 0;
  FormingFailure last_failure;
  std::optional<Time> rests_until;  // Set while the partition rests.
};

// Hosts that GKE can form into a dynamic slice, alone or with other cubes.
struct Partition {
  std::string shape;
  std::string id;
  std::string accelerator;
  int chips_per_host = 0;
  int expected_hosts = 0;
  std::vector<const Host*> hosts;  // By name.
  int usable_hosts = 0;
  std::set<std::string> listed_by;  // The names of Slice objects.

  FormingHistory history;

  [[nodiscard]] bool whole() const { return !hosts.empty() && usable_hosts == expected_hosts; }
};

struct Slice {
  std::string key;  // Unique, unlike the name.
  std::string name;
  SliceKind kind = SliceKind::kPool;
  std::string pool;
  std::string accelerator;
  std::string topology;  // Empty for a dynamic slice whose nodes do not state it.
  int chips_per_host = 0;
  int expected_hosts = 0;
  std::vector<const Host*> hosts;  // By name.
  int usable_hosts = 0;
  int taken_hosts = 0;
  int firmly_taken_hosts = 0;
  bool is_ours = false;                      // A dynamic slice that we have formed.
  std::vector<const Partition*> partitions;  // Of a planned slice.

  // With more usable hosts than its shape has, nobody can tell which share an interconnect.
  [[nodiscard]] bool whole() const { return usable_hosts == expected_hosts; }
};

// A node, or the name of a vanished node that pods are still bound to.
struct Host {
  struct Link {
    Slice* slice = nullptr;
    Health health = Health::kHealthy;  // By the partition's state label, and the Slice object.

    [[nodiscard]] bool is_healthy() const { return health == Health::kHealthy; }
  };
  struct PartitionLink {
    Partition* partition = nullptr;
    bool healthy = true;
  };

  HostId id = 0;
  Node node;  // Its labels include the derived ones.
  bool present = false;
  int chips = 0;
  uint32_t scarce = 0;     // A bit for each scarce resource that it has.
  std::string_view fault;  // Why it cannot serve in a slice; empty if it can.
  bool in_maintenance = false;
  std::optional<Time> down_at;            // When it is due for maintenance, or to be taken away.
  std::vector<Link> links;                // Its whole slice first, then its sub-slices.
  std::optional<SliceOwner> slice_owner;  // Set if its Slice object is for one workload alone.
  // A TPU host that is in no slice now, but is no slice by itself either.
  bool sliceless = false;
  std::vector<PartitionLink> partitions;  // Smallest first. Empty unless we may form slices.

  std::vector<Load> loads;
  Resources free;  // Allocatable, less every load. May be negative.
  bool taken = false;
  bool firmly_taken = false;  // By a load that is not loose.
  bool changed = false;       // Since Fleet::take_changed_hosts.

  [[nodiscard]] const std::string& name() const { return node.name; }
  // Whether its pods have stopped, whatever their status says.
  [[nodiscard]] bool is_lost() const { return !present || !node.ready; }
  [[nodiscard]] const Slice* slice() const { return links.empty() ? nullptr : links[0].slice; }
  [[nodiscard]] const Load& load_of(const Footprint& footprint, uint32_t position) const {
    return *std::ranges::find_if(loads, [&](const Load& load) {
      return load.occupant.footprint.get() == &footprint && load.position == position;
    });
  }
  // Whether a pod can use its TPUs without owning other hosts.
  [[nodiscard]] bool stands_alone() const {
    if (links.empty()) return !sliceless;
    return slice()->expected_hosts == 1 &&
           (slice()->kind != SliceKind::kDynamic || links[0].is_healthy());
  }
};

struct ByName {
  bool operator()(const Slice* a, const Slice* b) const {
    return std::tie(a->name, a->key) < std::tie(b->name, b->key);
  }
  bool operator()(const Host* a, const Host* b) const { return a->name() < b->name(); }
};

}  // namespace slicepack
