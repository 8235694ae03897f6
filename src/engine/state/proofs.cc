#include "engine/state/proofs.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

namespace slicepack::engine {
namespace {

state::Proofs::Host stored_host(const Cache& cache, const Host& host,
                                const std::vector<PodId>& victims) {
  state::Proofs::Host stored{.node = host.node.name};
  for (const PodId id : victims) {
    if (const PodRecord* victim = cache.find(id)) stored.victims.push_back(victim->pod.ref.uid);
  }
  return stored;
}

void add_proofs_of(const Cache& cache, const GangGroup& group, std::vector<state::Proofs>& all) {
  std::map<std::pair<HostId, std::vector<PodId>>, std::vector<const Footprint*>> stored_for;
  for (const Gang* gang : group.summary.active) {
    for (const PodRecord* member : gang->summary.unbound) {
      const Footprint* footprint = member->footprint.get();
      const auto is_twin = [footprint](const Footprint* other) { return alike(other, footprint); };
      std::vector<state::Proofs::Host> hosts;
      for (const auto& [id, victims] : member->vetting().proven_hosts) {
        std::vector<const Footprint*>& kinds = stored_for[{id, victims}];
        const Host* host = cache.fleet().find(id);
        if (host == nullptr || std::ranges::any_of(kinds, is_twin)) continue;
        kinds.push_back(footprint);
        hosts.push_back(stored_host(cache, *host, victims));
      }
      if (!hosts.empty()) all.emplace_back(member->pod.ref.uid, std::move(hosts));
    }
  }
}

}  // namespace

std::vector<state::Proofs> stored_proofs(const Cache& cache, const Gangs& gangs) {
  std::vector<state::Proofs> all;
  for (const auto& [id, group] : gangs.groups()) add_proofs_of(cache, group, all);
  return all;
}

void restore_proofs(Cache& cache, const std::vector<state::Proofs>& stored) {
  for (const state::Proofs& proofs : stored) {
    const PodRecord* member = cache.find(proofs.uid);
    if (member == nullptr || !member->pending) continue;
    Vetting vetting = member->vetting();
    for (const auto& [node, uids] : proofs.hosts) {
      const Host* host = cache.fleet().find(node);
      if (host == nullptr) continue;
      std::vector<PodId> victims;
      for (const std::string& uid : uids) {
        if (const PodRecord* victim = cache.find(uid)) victims.push_back(victim->id);
      }
      vetting.proven_hosts.try_emplace(host->id, std::move(victims));
    }
    cache.set_vetting(*member, std::move(vetting));
  }
}

}  // namespace slicepack::engine
