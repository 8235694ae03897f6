#include "engine/schedule/passed_room.h"

#include <algorithm>

#include "engine/schedule/drain_time.h"
#include "engine/workloads/drafts.h"

namespace slicepack::engine {

PassedRoom::PassedRoom(const Turn& turn, const Placement& placement) {
  if (turn.group.summary.started || !wants_only_slices(*turn.bid.request)) return;
  for (const auto& [id, hold] : turn.facts.ledger.holds.all()) {
    if (hold.kind != HoldKind::kWait || hold.group == turn.group.id || hold.slices.empty() ||
        !turn.passed->contains(id) ||
        !concerns(*turn.bid.request, *turn.fleet().find(*hold.hosts.begin())))
      continue;
    hosts.insert_range(hold.hosts);
    const auto is_held = [&hold](const Host* host) { return hold.hosts.contains(host->id); };
    if (std::ranges::none_of(hosts_of(placement), is_held)) continue;
    highest = std::max(highest, turn.quota.contender_of(id).tier);
    for (const HostId host : hold.hosts) chips += turn.fleet().find(host)->chips;
  }
}

}  // namespace slicepack::engine
