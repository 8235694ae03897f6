#include "engine/ledger/room.h"

#include <algorithm>

#include "model/sort_unique.h"

namespace slicepack::engine {

Room Room::of(const Request& request, const Placement& placement) {
  Room room;
  for (size_t g = 0; g < request.gangs.size(); ++g) {
    const GangPlacement& gang = placement.gangs[g];
    for (size_t m = 0; m < gang.hosts.size(); ++m) {
      const Want& want = request.gangs[g].members[m];
      room.spots.emplace_back(gang.hosts[m]->id, want.need->requests, want.footprint);
    }
    for (const Slice* slice : gang.slices) {
      for (const Host* host : slice->hosts) room.exclusive.push_back(host->id);
    }
  }
  sort_unique(room.exclusive);
  return room;
}

Room Room::of(const Fleet& fleet, const state::Room& stored) {
  Room room;
  for (const auto& [amount, nodes] : stored.spots) {
    for (const std::string& node : nodes) {
      if (const Host* host = fleet.find(node)) room.spots.push_back({host->id, amount});
    }
  }
  for (const std::string& node : stored.exclusive) {
    if (const Host* host = fleet.find(node)) room.exclusive.push_back(host->id);
  }
  sort_unique(room.exclusive);
  return room;
}

state::Room Room::stored(const Fleet& fleet) const {
  state::Room room;
  for (const Spot& spot : spots) {
    const Host* host = fleet.find(spot.host);
    if (host == nullptr) continue;
    if (room.spots.empty() || room.spots.back().amount != spot.amount)
      room.spots.push_back({spot.amount});
    room.spots.back().nodes.push_back(host->name());
  }
  for (const HostId id : exclusive) {
    if (const Host* host = fleet.find(id)) room.exclusive.push_back(host->name());
  }
  return room;
}

std::set<HostId> Room::hosts() const {
  std::set<HostId> all(exclusive.begin(), exclusive.end());
  for (const Spot& spot : spots) all.insert(spot.host);
  return all;
}

Room Room::without(const Room& other) const {
  std::multiset<HostId> taken;
  for (const Spot& spot : other.spots) taken.insert(spot.host);
  Room rest;
  for (const Spot& spot : spots) {
    if (!taken.extract(spot.host)) rest.spots.push_back(spot);
  }
  std::ranges::set_difference(exclusive, other.exclusive, std::back_inserter(rest.exclusive));
  return rest;
}

}  // namespace slicepack::engine
