#include "engine/schedule/proven_hosts.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "placement/gke.h"

namespace slicepack::engine {
namespace {

auto find_twins(auto& kinds, const Footprint* footprint) {
  return std::ranges::find_if(kinds,
                              [&](const auto& twins) { return alike(twins.footprint, footprint); });
}

Pods still_running(const Cache& cache, const std::vector<PodId>& victims) {
  Pods pods;
  for (const PodId id : victims) {
    const PodRecord* victim = cache.find(id);
    if (victim != nullptr && victim->live() && !victim->evicting) pods.push_back(victim);
  }
  return pods;
}

bool fits_beside_peers(const Host* host, const Pod& pod,
                       const std::function<int32_t(OwnerId)>& priority_of) {
  if (host == nullptr) return false;
  Resources room = host->node.allocatable;
  for (const Load& load : host->loads) {
    if (load.kind == LoadKind::kRunning && priority_of(load.owner) >= pod.priority)
      room -= load.amount;
  }
  return room.covers(pod.requests);
}

}  // namespace

bool has_unknown_host_rule(const Cache& cache, const GangGroup& group) {
  return group.find_unbound([&cache](const PodRecord& member) {
    return cache.has_unknown_host_rule(*member.footprint);
  }) != nullptr;
}

ProvenHosts::ProvenHosts(const Cache& cache, const GangGroup& group,
                         const std::function<bool(const PodRecord*)>& can_go,
                         const std::function<int32_t(OwnerId)>& priority_of)
    : cache_(cache) {
  for (const Gang* gang : group.summary.active) {
    for (const PodRecord* member : gang->summary.unbound) {
      if (!cache.has_unknown_host_rule(*member->footprint)) continue;
      auto kind = find_twins(kinds_, member->footprint.get());
      if (kind == kinds_.end()) kind = kinds_.insert(kind, {member->footprint.get()});
      for (const auto& [host, victims] : member->vetting().proven_hosts) {
        if (kind->proofs.contains(host)) continue;
        cache.fleet().effort().spend(1);
        if (!fits_beside_peers(cache.fleet().find(host), member->pod, priority_of)) continue;
        Pods pods = still_running(cache, victims);
        if (std::ranges::all_of(pods, can_go)) kind->proofs[host] = std::move(pods);
      }
    }
  }
}

// A member that is yet to come is taken to be like the first.
const ProvenHosts::Twins* ProvenHosts::twins_of(const Want& want) const {
  if (!want.footprint || !cache_.has_unknown_host_rule(*want.footprint)) return nullptr;
  const auto kind = find_twins(kinds_, want.footprint.get());
  return kind != kinds_.end() ? &*kind : &kinds_.front();
}

std::vector<HostId> ProvenHosts::unproven_hosts(const Want& want, const Twins& twins) const {
  const Fleet& fleet = cache_.fleet();
  std::set<HostId> hosts(want.refused.begin(), want.refused.end());
  for (const Selector& option : want.need->options) {
    for (const Host* host : fleet.select(option)) {
      if (!twins.proofs.contains(host->id)) hosts.insert(host->id);
    }
  }
  // A slice that is yet to be formed may have hosts that the selector does not match today.
  for (const Partition* cube : fleet.partitions().of_shape(kCube)) {
    for (const Host* host : cube->hosts) {
      if (!twins.proofs.contains(host->id)) hosts.insert(host->id);
    }
  }
  return {hosts.begin(), hosts.end()};
}

Request ProvenHosts::confine(Request request) const {
  std::optional<Want> last;
  std::vector<HostId> refused;
  for (GangRequest& gang : request.gangs) {
    for (Want& want : gang.members) {
      const Twins* twins = twins_of(want);
      if (twins == nullptr) continue;
      if (std::exchange(last, want) != want) refused = unproven_hosts(want, *twins);
      want.refused = refused;
    }
  }
  return request;
}

Pods ProvenHosts::victims_for(const Request& request, const Placement& placement) const {
  Pods victims;
  for (const auto& [gang, placed] : std::views::zip(request.gangs, placement.gangs)) {
    for (const auto& [want, host] : std::views::zip(gang.members, placed.hosts)) {
      const Twins* twins = twins_of(want);
      if (twins != nullptr && twins->proofs.contains(host->id))
        victims.append_range(twins->proofs.at(host->id));
    }
  }
  return victims;
}

}  // namespace slicepack::engine
