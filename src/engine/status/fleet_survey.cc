#include "engine/status/fleet_survey.h"

#include <algorithm>

#include "model/keys.h"

namespace slicepack::engine {
namespace {

// A started gang's slots are reserved, though its slice is used.
ChipState chip_state(const Host& host) {
  bool reserved = false;
  bool claimed = false;
  for (const Load& load : host.loads) {
    if (!load.takes_host()) continue;
    if (!load.is_unbound_pod() && load.kind != LoadKind::kClaim) return ChipState::kUsed;
    (load.is_unbound_pod() || load.owner.is<HoldId>() ? reserved : claimed) = true;
  }
  if (reserved) return ChipState::kReserved;
  const auto idle = [](Host::Link link) {
    return link.slice->whole() && link.slice->taken_hosts == 0;
  };
  const bool usable = host.links.empty() ? !host.sliceless && host.fault.empty()
                                         : std::ranges::any_of(host.links, idle);
  return usable && !claimed ? ChipState::kFree : ChipState::kStranded;
}

SliceState slice_state(const Gangs& gangs, const Slice& slice) {
  if (!slice.whole()) return SliceState::kBroken;
  if (slice.taken_hosts == 0) return SliceState::kFree;
  const auto in_use = [&](const Load& load) {
    if (load.is_unbound_pod() || !load.takes_host()) return false;
    const GangGroup* group = gangs.find(load.owner);
    return load.kind != LoadKind::kClaim ||
           (group != nullptr && !group->is_set && group->summary.started);
  };
  const bool used = std::ranges::any_of(
      slice.hosts, [&](const Host* host) { return std::ranges::any_of(host->loads, in_use); });
  return used ? SliceState::kUsed : SliceState::kReserved;
}

// NAMESPACE/NAME of the gang that has each host.
std::unordered_map<HostId, std::string> tenants(const StatusRooms& rooms) {
  std::unordered_map<HostId, std::string> names;
  for (const auto& [id, group] : rooms.gangs.groups()) {
    std::unordered_map<GangId, std::string> gang_names;
    for (const Gang* gang : group.gangs) {
      const std::string& name = gang_names[gang->id] = group.ns + "/" + gang->name;
      for (const LoadRef load : rooms.ledger.claims.of(gang->id))
        names.try_emplace(load.host, name);
    }
    for (const Reservation& reservation : rooms.ledger.reservations.of(id)) {
      const std::string name =
          reservation.gang ? gang_names[*reservation.gang] : group.ns + "/" + group.name;
      for (const LoadRef load : reservation.claims) names.try_emplace(load.host, name);
      for (const Slot& slot : reservation.slots) {
        if (slot.need->requests.tpus() > 0) names.try_emplace(slot.host, name);
      }
    }
  }
  for (const auto& [id, hold] : rooms.policy.holds().all()) {
    for (const HostId host : hold.hosts) {
      if (chip_state(*rooms.fleet().find(host)) != ChipState::kUsed) {
        names.try_emplace(host, hold.name);
      }
    }
  }
  return names;
}

std::vector<const Slice*> whole_slices(const Fleet& fleet) {
  std::vector<const Slice*> slices;
  for (const auto& [shape, stock] : fleet.shapes()) {
    if (!shape.sub_slice) slices.append_range(stock.all);
  }
  return slices;
}

// A bound one, if any is.
std::string uid_of_a_member(const GangGroup* group) {
  if (group == nullptr || group->summary.active.empty()) return "";
  for (const Gang* gang : group->summary.active) {
    if (gang->started()) return gang->summary.bound.front()->pod.ref.uid;
  }
  return group->summary.active.front()->summary.first->pod.ref.uid;
}

KeptRoom::Kind kind_of(const Hold& hold) {
  switch (hold.kind) {
    case HoldKind::kPreemption:
      return KeptRoom::Kind::kPreemptionHold;
    case HoldKind::kRelocation:
      return KeptRoom::Kind::kRelocationHold;
    case HoldKind::kRestart:
      return KeptRoom::Kind::kRestartHold;
    case HoldKind::kStarvation:
      break;
  }
  return KeptRoom::Kind::kStarvationHold;
}

}  // namespace

std::vector<KeptRoom> survey_kept_room(const StatusRooms& rooms) {
  const Ledger& ledger = rooms.ledger;
  const auto name_of = [&](HostId host) { return rooms.fleet().find(host)->name(); };
  std::vector<KeptRoom> result;
  for (const auto& [id, group] : rooms.gangs.groups()) {
    if (ledger.reservations.of(id).empty()) continue;
    KeptRoom& room = result.emplace_back(
        KeptRoom{.owner = group.ns + "/" + group.name, .uid = uid_of_a_member(&group)});
    for (const Reservation& reservation : ledger.reservations.of(id)) {
      for (const Slot& slot : reservation.slots) {
        if (!slot.load) continue;
        room.spots.push_back(
            {name_of(slot.host), slot.pod != nullptr ? slot.pod->pod.ref.uid : ""});
      }
    }
  }
  for (const auto& [id, record] : rooms.cache.tracked()) {
    const auto host = ledger.loads.steered_to(id);
    if (!host) continue;
    const PodRef& ref = record->pod.ref;
    result.push_back(
        {.owner = ref.ns + "/" + ref.name, .uid = ref.uid, .spots = {{name_of(*host), ref.uid}}});
  }
  for (const auto& [id, hold] : rooms.policy.holds().all()) {
    KeptRoom& room = result.emplace_back(
        KeptRoom{kind_of(hold), hold.name, uid_of_a_member(rooms.gangs.find(hold.key.group))});
    for (const HostId host : ledger.loads.held_for_members(id))
      room.spots.push_back({name_of(host)});
  }
  return result;
}

std::vector<SliceStatus> survey_slices(const StatusRooms& rooms) {
  const std::unordered_map<HostId, std::string> names = tenants(rooms);
  std::vector<const Slice*> slices = whole_slices(rooms.fleet());
  std::ranges::sort(slices, ByName());
  std::vector<SliceStatus> result;
  result.reserve(slices.size());
  for (const Slice* slice : slices) {
    SliceStatus& status = result.emplace_back(
        SliceStatus{slice->name, slice->pool, slice->accelerator, slice->topology,
                    slice_state(rooms.gangs, *slice), slice->chips_per_host, slice->expected_hosts,
                    slice->usable_hosts});
    for (const Host* host : slice->hosts) {
      HostStatus& entry = status.hosts.emplace_back(HostStatus{
          .name = host->name(), .state = chip_state(*host), .fault = std::string(host->fault)});
      if (entry.fault.empty() && !host->links[0].healthy) entry.fault = "in an unhealthy partition";
      const auto name = names.find(host->id);
      if (name == names.end()) continue;
      entry.gang = name->second;
      if (!std::ranges::contains(status.gangs, entry.gang)) status.gangs.push_back(entry.gang);
    }
  }
  return result;
}

void count_slices_and_chips(const StatusRooms& rooms, Totals& totals) {
  const Fleet& fleet = rooms.fleet();
  for (const Slice* slice : whole_slices(fleet)) {
    ++totals.slices[{slice->accelerator, slice->topology, slice_state(rooms.gangs, *slice)}];
  }
  for (const auto& [scarce, hosts] : fleet.by_scarce()) {
    for (const HostId id : hosts) {
      const Host& host = *fleet.find(id);
      if (host.chips == 0) continue;
      const std::string accelerator(host.node.labels.get(keys::kTpuAccelerator));
      totals.chips[{accelerator, chip_state(host)}] += host.chips;
    }
  }
}

}  // namespace slicepack::engine
