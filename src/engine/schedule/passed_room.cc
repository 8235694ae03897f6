#include "engine/schedule/passed_room.h"

#include <algorithm>

#include "engine/workloads/drafts.h"

namespace slicepack::engine {

PassedRoom::PassedRoom(const Turn& turn) {
  if (turn.group.summary.started || !wants_only_slices(*turn.bid.request)) return;
  for (const auto& [id, hold] : turn.facts.ledger.holds.all()) {
    if (hold.kind != HoldKind::kWait || hold.group == turn.group.id || hold.slices.empty() ||
        !turn.passed->contains(id) ||
        !concerns(*turn.bid.request, *turn.fleet().find(*hold.hosts.begin())))
      continue;
    hosts.insert_range(hold.hosts);
    highest = std::max(highest, turn.quota.contender_of(id).tier);
  }
  for (const HostId host : hosts) chips += turn.fleet().find(host)->chips;
}

bool PassedRoom::overlaps(const Placement& placement) const {
  const auto is_held = [this](const Host* host) { return hosts.contains(host->id); };
  return !hosts.empty() && std::ranges::any_of(placement.gangs, [&](const GangPlacement& gang) {
    return std::ranges::any_of(gang.slices, [&](const Slice* slice) {
      return std::ranges::any_of(slice->hosts, is_held);
    });
  });
}

}  // namespace slicepack::engine
