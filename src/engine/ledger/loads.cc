#include "engine/ledger/loads.h"

#include <algorithm>

#include "engine/core/changed_hosts.h"
#include "engine/core/invariant.h"
#include "model/keys.h"
#include "model/sort_unique.h"
#include "placement/rules/reach.h"

namespace slicepack::engine {
namespace {

// Whether a load of `amount` fits on its host. `spare` is what is left with that load counted.
bool has_room(Resources spare, const Resources& amount) { return (spare += amount).covers(amount); }

// kube-scheduler counts only the nominations of pods in its own queue. The nominations that
// slicepack writes have their own loads, and a gang member's nomination is always slicepack's.
bool is_nominee(const PodRecord& record) {
  const Pod& pod = record.pod;
  return record.ours && record.pending && !record.bound() && !pod.nominated_node.empty() &&
         !pod.gated && !record.membership && !record.mistake &&
         !pod.annotations.get(keys::kWake).starts_with(pod.nominated_node + "/");
}

}  // namespace

void Loads::charge(const PodRecord& record, OwnerId owner) {
  const Pod& pod = record.pod;
  const bool nominated = is_nominee(record);
  if (!nominated && (!record.bound() || pod.phase != PodPhase::kActive)) {
    discharge(record);
    return;
  }
  LoadKind kind = pod.permanent ? LoadKind::kPermanent : LoadKind::kRunning;
  if ((pod.terminating || record.evicting) && !record.stuck) kind = LoadKind::kLeaving;
  if (nominated) kind = LoadKind::kNominated;
  const std::string& node = nominated ? pod.nominated_node : record.node();
  if (const LoadRef* known = pods_.find(record.id)) {
    const Load& load = fleet_.load_at(*known);
    if (fleet_.find(known->host)->name() == node && load.owner == owner && load.kind == kind &&
        load.amount == pod.requests && load.occupant.footprint == record.footprint) {
      return;
    }
  }
  // The new load is added before the old one is removed, so that a vanished node keeps its labels.
  const LoadRef load =
      fleet_.add_load(node, owner, kind, pod.requests, {record.footprint, &pod.ref});
  discharge(record);
  pods_[record.id] = load;
  if (nominated) {
    nominees_[record.id] = pod.priority;
    return;
  }
  if (!record.footprint->inert()) context_.publish(NeighbourChanged{record.footprint});
  check_neighbours(load);
}

void Loads::discharge(const PodRecord& record) {
  const LoadRef* load = pods_.find(record.id);
  if (load == nullptr) return;
  remove(*load, Freed::kAnnounced);
  pods_.erase(record.id);
  nominees_.erase(record.id);
  // Removing a DaemonSet or static pod can make a gang feasible, as a change to the node can.
  // Removing any other pod cannot.
  if (record.pod.permanent) context_.publish(FleetChanged());
}

void Loads::steer(const PodRecord& record, const Host& host) {
  steers_[record.id] = fleet_.add_load(host.id, record.id, LoadKind::kReserved,
                                       record.need->requests, {record.footprint});
}

void Loads::end_steer(const PodRecord& record) {
  const LoadRef* load = steers_.find(record.id);
  if (load == nullptr) return;
  remove(*load, Freed::kAnnounced);
  steers_.erase(record.id);
}

LoadRef Loads::add(HostId host, OwnerId owner, LoadKind kind, Resources amount,
                   FootprintPtr footprint) {
  return fleet_.add_load(host, owner, kind, std::move(amount), {std::move(footprint)});
}

void Loads::remove(LoadRef ref, Freed freed) {
  if (freed == Freed::kAnnounced) {
    context_.publish(RoomFreed{ref.host});
    if (const FootprintPtr& pod = fleet_.load_at(ref).occupant.footprint; pod && !pod->inert()) {
      context_.publish(NeighbourChanged{pod});
      free_domains(*fleet_.find(ref.host), *pod);
    }
  }
  homes_.erase(ref.id);
  fleet_.remove_load(ref);
}

void Loads::free_domains(const Host& host, const Footprint& pod) {
  for (const std::string_view key : rules::keys_of_repulsion(fleet_, pod)) {
    const auto domain = host.node.labels.find(key);
    if (!domain) continue;
    const auto ids = fleet_.index().with(key, *domain);
    if (ids.size() > ChangedHosts::kFew) return context_.publish(DomainFreed());
    for (const HostId id : ids) context_.publish(RoomFreed{id});
  }
}

// A large topology domain is not searched. A conflict with a reservation there is found when the
// reservation's members are accepted.
void Loads::displace_by_rules(const Host& host, const Load& added) {
  const Footprint& pod = *added.occupant.footprint;
  std::vector<HostId> reach{host.id};
  for (const std::string_view key : rules::keys_of_repulsion(fleet_, pod)) {
    const auto domain = host.node.labels.find(key);
    const auto ids = domain ? fleet_.index().with(key, *domain) : std::span<const HostId>();
    if (ids.size() <= ChangedHosts::kFew) reach.append_range(ids);
  }
  for (const HostId id : reach) {
    const Host& there = *fleet_.find(id);
    for (const Load& other : there.loads) {
      if (other.kind == LoadKind::kReserved && other.owner != added.owner && !is_steer(other) &&
          other.occupant.footprint &&
          rules::clash(fleet_.catalog(), pod, host, *other.occupant.footprint, there)) {
        context_.publish(Displaced{other.owner, id, added.owner});
      }
    }
  }
}

void Loads::check_neighbours(LoadRef ref) {
  const Host& host = *fleet_.find(ref.host);
  const Load& added = fleet_.load_at(ref);
  for (const Load& load : host.loads) {
    if (displaces(host, added, load)) context_.publish(Displaced{load.owner, host.id, added.owner});
  }
  // A terminating pod is no newcomer, so its rules displace nobody.
  const FootprintPtr& pod = added.occupant.footprint;
  if (pod && !pod->inert() && added.kind != LoadKind::kLeaving) displace_by_rules(host, added);
}

bool Loads::displaces(const Host& host, const Load& added, const Load& other) const {
  if (other.kind != LoadKind::kReserved && other.kind != LoadKind::kExclusive) return false;
  if (other.owner == added.owner || is_steer(other)) return false;
  const bool held = other.owner.is<HoldId>();
  // A terminating pod is no newcomer, and never displaces a hold.
  if (held && added.kind == LoadKind::kLeaving) return false;
  if (other.kind == LoadKind::kExclusive) {
    // Bound members fix a gang's slice, so a new plan would only take the same slice again. Two
    // gangs that have come to share a slice would displace each other without end.
    return added.takes_host() && std::ranges::none_of(host.loads, [&](const Load& load) {
             return load.owner == other.owner && homes_.contains(load.id);
           });
  }
  if (held) return !has_room(View(fleet_, Horizon::kDrained).free(host), other.amount);
  return !has_room(spare_room(host, Horizon::kNow), other.amount) &&
         (added.kind != LoadKind::kReserved ||
          !has_room(spare_room(host, Horizon::kDrained), other.amount)) &&
         added.amount != Resources();
}

Resources Loads::spare_room(const Host& host, Horizon horizon) {
  Resources free = host.free;
  for (const Load& load : host.loads) {
    if ((horizon == Horizon::kDrained && load.kind == LoadKind::kLeaving) ||
        load.owner.is<HoldId>() || is_steer(load) || load.kind == LoadKind::kNominated) {
      free += load.amount;
    }
  }
  return free;
}

void Loads::check_invariants(size_t others) const {
  const size_t known = others + pods_.size() + steers_.size();
  invariant(known == fleet_.load_count(), "ledger: every load has a record");
  for (const auto& [id, load] : steers_) {
    invariant(!pods_.contains(id) || nominees_.contains(id), "ledger: a bound pod is not steered");
  }
}

}  // namespace slicepack::engine
