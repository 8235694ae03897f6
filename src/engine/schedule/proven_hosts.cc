#include "engine/schedule/proven_hosts.h"
#include "placement/gke.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace slicepack::engine {
namespace {

// Members that no rule can tell apart. A host that suits one suits all.
struct Twins {
  const Footprint* footprint = nullptr;
  std::set<HostId> proven;
};

auto find_twins(std::vector<Twins>& kinds, const Footprint* footprint) {
  return std::ranges::find_if(
      kinds, [&](const Twins& twins) { return alike(twins.footprint, footprint); });
}

std::vector<HostId> unproven_hosts(const Fleet& fleet, const Want& want, const Twins& twins) {
  std::set<HostId> hosts(want.refused.begin(), want.refused.end());
  for (const Selector& option : want.need->options) {
    for (const Host* host : fleet.select(option)) {
      if (!twins.proven.contains(host->id)) hosts.insert(host->id);
    }
  }
  // A slice that is yet to be formed may have hosts that the selector does not match today.
  for (const Partition* cube : fleet.partitions().of_shape(kCube)) {
    for (const Host* host : cube->hosts) {
      if (!twins.proven.contains(host->id)) hosts.insert(host->id);
    }
  }
  return {hosts.begin(), hosts.end()};
}

Pods still_running(const Cache& cache, const std::vector<PodId>& victims) {
  Pods pods;
  for (const PodId id : victims) {
    const PodRecord* victim = cache.find(id);
    if (victim != nullptr && victim->live() && !victim->evicting) pods.push_back(victim);
  }
  return pods;
}

}  // namespace

bool has_unknown_host_rule(const Cache& cache, const GangGroup& group) {
  return group.find_unbound([&cache](const PodRecord& member) {
    return cache.has_unknown_host_rule(*member.footprint);
  }) != nullptr;
}

std::optional<Request> request_on_proven_hosts(
    const Cache& cache, const GangGroup& group, const Request& asked,
    const std::function<bool(const PodRecord*)>& can_go) {
  std::vector<Twins> kinds;
  for (const Gang* gang : group.summary.active) {
    for (const PodRecord* member : gang->summary.unbound) {
      if (!cache.has_unknown_host_rule(*member->footprint)) continue;
      auto kind = find_twins(kinds, member->footprint.get());
      if (kind == kinds.end()) kind = kinds.insert(kind, {member->footprint.get()});
      for (const auto& [host, victims] : member->vetting().proven_hosts) {
        if (std::ranges::all_of(still_running(cache, victims), can_go)) kind->proven.insert(host);
      }
    }
  }
  if (kinds.empty()) return std::nullopt;

  Request request = asked;
  std::optional<Want> last;
  std::vector<HostId> refused;
  for (GangRequest& gang : request.gangs) {
    for (Want& want : gang.members) {
      if (!want.footprint || !cache.has_unknown_host_rule(*want.footprint)) continue;
      if (last != want) {
        last = want;
        const auto kind = find_twins(kinds, want.footprint.get());
        // A member that is yet to come is taken to be like the first.
        refused = unproven_hosts(cache.fleet(), want, kind != kinds.end() ? *kind : kinds.front());
      }
      want.refused = refused;
    }
  }
  return request;
}

Pods victims_in_proofs(const Cache& cache, const GangGroup& group, const Placement& placement) {
  Pods victims;
  for (const GangPlacement& gang : placement.gangs) {
    for (const Host* host : gang.hosts) {
      const PodRecord* witness = group.find_unbound([&](const PodRecord& member) {
        return member.vetting().proven_hosts.contains(host->id);
      });
      if (witness != nullptr)
        victims.append_range(still_running(cache, witness->vetting().proven_hosts.at(host->id)));
    }
  }
  return victims;
}

}  // namespace slicepack::engine
