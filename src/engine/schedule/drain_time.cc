#include "engine/schedule/drain_time.h"

#include <algorithm>

namespace slicepack::engine {

Time drained_at(const Facts& facts, const Host& host) {
  Time last = facts.now();
  for (const Load& load : host.loads) {
    if (load.kind != LoadKind::kLeaving || load.occupant.pod == nullptr) continue;
    const PodRecord& record = *facts.cache.find(load.occupant.pod->uid);
    if (!load.takes_host() && !record.has_chips) continue;
    const Time ends = record.pod.grace_ends.value_or(facts.now() + record.pod.grace_period);
    const Time hurried = record.ours ? facts.now() + facts.config().max_grace_period : ends;
    last = std::max(last, std::min(ends, hurried));
  }
  return last;
}

Time drained_at(const Facts& facts, const Placement& placement) {
  Time last = facts.now();
  for (const Host* host : hosts_of(placement)) last = std::max(last, drained_at(facts, *host));
  return last;
}

std::vector<const Host*> hosts_of(const Placement& placement) {
  std::vector<const Host*> hosts;
  for (const GangPlacement& gang : placement.gangs) {
    hosts.append_range(gang.hosts);
    for (const Slice* slice : gang.slices) hosts.append_range(slice->hosts);
  }
  std::erase(hosts, nullptr);
  return hosts;
}

}  // namespace slicepack::engine
