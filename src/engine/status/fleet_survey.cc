#include "engine/status/fleet_survey.h"

#include "engine/schedule/victims.h"

#include <algorithm>

#include "model/keys.h"
#include "placement/gke.h"
#include "placement/shortage/slices.h"

namespace slicepack::engine {
namespace {

bool is_healthy(const Host& host) {
  return host.links.empty() ? host.partitions.back().healthy : host.links[0].is_healthy();
}

// A host that is kept for an unbound member is reserved, even if the gang has started and its slice
// counts as used.
ChipState chip_state(const Host& host) {
  bool reserved = false;
  bool exclusive = false;
  for (const Load& load : host.loads) {
    if (!load.takes_host()) continue;
    if (!load.is_unbound_pod() && load.kind != LoadKind::kExclusive) return ChipState::kUsed;
    (load.is_unbound_pod() || load.owner.is<HoldId>() ? reserved : exclusive) = true;
  }
  if (reserved || (host.slice_owner && host.slice()->whole())) return ChipState::kReserved;
  const auto idle = [](Host::Link link) {
    return link.slice->whole() && link.slice->taken_hosts == 0;
  };
  const auto formable = [](Host::PartitionLink link) {
    return link.partition->whole() && std::ranges::none_of(link.partition->hosts, &Host::taken);
  };
  const bool usable = host.links.empty() ? (!host.sliceless && host.fault.empty()) ||
                                               std::ranges::any_of(host.partitions, formable)
                                         : std::ranges::any_of(host.links, idle);
  return usable && !exclusive ? ChipState::kFree : ChipState::kStranded;
}

// Whether an idle host is kept by nothing but waiters' holds, or another controller's Slice.
bool is_only_held(const Ledger& ledger, const Host& host) {
  return std::ranges::all_of(host.loads, [&ledger](const Load& load) {
    const auto hold = load.owner.as<HoldId>();
    return !load.takes_host() || (hold && ledger.holds.find(*hold)->group != GroupId{});
  });
}

SliceState slice_state(const Gangs& gangs, const Slice& slice) {
  if (!slice.whole()) return SliceState::kBroken;
  if (slice.taken_hosts == 0 && !slice.hosts.front()->slice_owner) return SliceState::kFree;
  const auto in_use = [&](const Load& load) {
    if (load.is_unbound_pod() || !load.takes_host()) return false;
    const GangGroup* group = gangs.find(load.owner);
    return load.kind != LoadKind::kExclusive ||
           (group != nullptr && !group->is_set && group->summary.started);
  };
  const bool used = std::ranges::any_of(
      slice.hosts, [&](const Host* host) { return std::ranges::any_of(host->loads, in_use); });
  return used ? SliceState::kUsed : SliceState::kReserved;
}

// NAMESPACE/NAME of the gang that has each host, or of the workload that the host's Slice was made
// for.
std::unordered_map<HostId, std::string> tenants(const StatusModules& modules) {
  std::unordered_map<HostId, std::string> names;
  for (const auto& [id, group] : modules.gangs.groups()) {
    std::unordered_map<GangId, std::string> gang_names;
    for (const Gang* gang : group.gangs) {
      const std::string& name = gang_names[gang->id] = group.ns + "/" + gang->name;
      for (const LoadRef load : modules.ledger.exclusives.of(gang->id))
        names.try_emplace(load.host, name);
    }
    for (const Reservation& reservation : modules.ledger.reservations.of(id)) {
      const std::string name =
          reservation.gang ? gang_names[*reservation.gang] : group.ns + "/" + group.name;
      for (const LoadRef load : reservation.exclusives) names.try_emplace(load.host, name);
      for (const Slot& slot : reservation.slots) {
        if (slot.need->requests.tpus() > 0) names.try_emplace(slot.host, name);
      }
    }
  }
  for (const auto& [id, hold] : modules.ledger.holds.all()) {
    for (const HostId host : hold.hosts) {
      if (chip_state(*modules.fleet().find(host)) != ChipState::kUsed) {
        names.try_emplace(host, hold.name);
      }
    }
  }
  for (const auto& [scarce, hosts] : modules.fleet().by_scarce()) {
    for (const HostId id : hosts) {
      const Host& host = *modules.fleet().find(id);
      if (host.slice_owner && !host.slice_owner->name.empty() && !host.taken)
        names.try_emplace(id, host.slice_owner->ns + "/" + host.slice_owner->name);
    }
  }
  return names;
}

// NAMESPACE/NAME of the waiter that holds each host which is lent to a guest.
std::unordered_map<HostId, std::string> lent_hosts(const StatusModules& modules) {
  std::unordered_map<HostId, std::string> names;
  for (const auto& [id, hold] : modules.ledger.holds.all()) {
    if (hold.group == GroupId{}) continue;
    const GangGroup& holder = *modules.gangs.find(hold.group);
    const auto is_guest = [&](const Load& load) {
      const GangGroup* group = modules.gangs.find(load.owner);
      return group != nullptr &&
             is_guest_of(modules.schedule.workloads().of(group->id).seniority(), holder);
    };
    for (const HostId host : hold.hosts) {
      if (std::ranges::any_of(modules.fleet().find(host)->loads, is_guest))
        names.try_emplace(host, hold.name);
    }
  }
  return names;
}

// For each cube, the hosts that are in no slice at present, as if they formed a slice.
std::vector<Slice> unformed_cubes(const Fleet& fleet) {
  std::vector<Slice> cubes;
  for (const Partition* cube : fleet.partitions().of_shape(kCube)) {
    Slice rest{.name = cube->id,
               .accelerator = cube->accelerator,
               .topology = "unformed",
               .chips_per_host = cube->chips_per_host};
    for (const Host* host : cube->hosts) {
      if (!host->sliceless) continue;
      rest.pool = host->node.labels.get(keys::kNodePool);
      rest.hosts.push_back(host);
      rest.usable_hosts += host->fault.empty() && is_healthy(*host) ? 1 : 0;
      rest.taken_hosts += host->taken ? 1 : 0;
    }
    rest.expected_hosts =
        cube->expected_hosts - static_cast<int>(cube->hosts.size() - rest.hosts.size());
    if (!rest.hosts.empty()) cubes.push_back(std::move(rest));
  }
  return cubes;
}

std::vector<const Slice*> whole_slices(const Fleet& fleet, const std::vector<Slice>& cubes) {
  std::vector<const Slice*> slices;
  for (const auto& [shape, stock] : fleet.shapes()) {
    if (!shape.sub_slice) slices.append_range(stock.all);
  }
  for (const Slice& cube : cubes) slices.push_back(&cube);
  return slices;
}

// Prefers a bound member.
std::string uid_of_a_member(const GangGroup* group) {
  if (group == nullptr || group->summary.active.empty()) return "";
  for (const Gang* gang : group->summary.active) {
    if (gang->started()) return gang->summary.bound.front()->pod.ref.uid;
  }
  return group->summary.active.front()->summary.first->pod.ref.uid;
}

KeptRoom::Kind kind_of(const Hold& hold) {
  switch (hold.kind) {
    case HoldKind::kCleared:
      return KeptRoom::Kind::kPreemptionHold;
    case HoldKind::kMove:
      return KeptRoom::Kind::kRelocationHold;
    case HoldKind::kRestart:
      return KeptRoom::Kind::kRestartHold;
    case HoldKind::kWait:
      break;
  }
  return KeptRoom::Kind::kStarvationHold;
}

}  // namespace

std::vector<KeptRoom> survey_kept_room(const StatusModules& modules) {
  const Ledger& ledger = modules.ledger;
  const auto name_of = [&](HostId host) { return modules.fleet().find(host)->name(); };
  const auto spots_of = [&](const Hold& hold) {
    std::vector<KeptRoom::Spot> spots;
    for (const Room::Spot& spot : hold.room.spots) {
      if (hold.hosts.contains(spot.host)) spots.push_back({name_of(spot.host)});
    }
    return spots;
  };
  const Quota& quota = modules.schedule.quota();
  std::vector<KeptRoom> result;
  for (const auto& [id, group] : modules.gangs.groups()) {
    const Hold& vacated = ledger.holds.vacated_by(id);
    if (ledger.reservations.of(id).empty() && vacated.loads.empty()) continue;
    KeptRoom& room = result.emplace_back(KeptRoom{.owner = group.full_name(),
                                                  .uid = uid_of_a_member(&group),
                                                  .spots = spots_of(vacated),
                                                  .tier = quota.contender_of(id).tier});
    for (const Reservation& reservation : ledger.reservations.of(id)) {
      for (const Slot& slot : reservation.slots) {
        if (!slot.load) continue;
        room.spots.push_back(
            {name_of(slot.host), slot.pod != nullptr ? slot.pod->pod.ref.uid : ""});
      }
    }
  }
  for (const auto& [id, record] : modules.cache.tracked()) {
    const auto host = ledger.loads.steered_to(id);
    if (!host) continue;
    const PodRef& ref = record->pod.ref;
    result.push_back(
        {.owner = ref.ns + "/" + ref.name, .uid = ref.uid, .spots = {{name_of(*host), ref.uid}}});
  }
  for (const auto& [id, hold] : modules.ledger.holds.all()) {
    GroupId holder = hold.group;
    if (holder == GroupId{})
      holder = modules.schedule.workloads().restarts.all().at(id).replacement.value_or(holder);
    result.emplace_back(kind_of(hold), hold.name, uid_of_a_member(modules.gangs.find(holder)),
                        spots_of(hold), quota.contender_of(id).tier);
  }
  return result;
}

std::vector<SliceStatus> survey_slices(const StatusModules& modules) {
  const std::unordered_map<HostId, std::string> names = tenants(modules);
  const std::unordered_map<HostId, std::string> lenders = lent_hosts(modules);
  const std::vector<Slice> cubes = unformed_cubes(modules.fleet());
  std::vector<const Slice*> slices = whole_slices(modules.fleet(), cubes);
  std::ranges::sort(slices, ByName());
  std::vector<SliceStatus> result;
  result.reserve(slices.size());
  for (const Slice* slice : slices) {
    SliceStatus& status = result.emplace_back(
        SliceStatus{slice->name, slice->pool, slice->accelerator, slice->topology,
                    slice_state(modules.gangs, *slice), slice->chips_per_host,
                    slice->expected_hosts, slice->usable_hosts});
    status.cordoned =
        std::ranges::all_of(slice->hosts, [](const Host* host) { return host->node.cordoned; });
    for (const Host* host : slice->hosts) {
      HostStatus& entry = status.hosts.emplace_back(
          HostStatus{.name = host->name(),
                     .state = chip_state(*host),
                     .fault = std::string(host->fault),
                     .suspicion = modules.schedule.workloads().hosts.grounds_against(*host),
                     .down_at = host->down_at});
      entry.held = entry.state == ChipState::kReserved && is_only_held(modules.ledger, *host);
      for (const Bookings::Entry& booked : modules.schedule.bookings().all()) {
        if (booked.choice.hosts.contains(host->id)) entry.bookings.push_back(booked.booking->name);
      }
      if (entry.fault.empty() && !is_healthy(*host)) {
        entry.fault = host->links.empty() ? "in an unhealthy partition"
                                          : shortage::fault_of_link(*host, host->links.front());
      }
      if (const auto lender = lenders.find(host->id); lender != lenders.end())
        entry.held_for = lender->second;
      const auto name = names.find(host->id);
      if (name == names.end()) {
        const auto pod = std::ranges::find_if(host->loads, [](const Load& load) {
          return load.takes_host() && load.occupant.pod != nullptr;
        });
        if (pod != host->loads.end())
          entry.pod = pod->occupant.pod->ns + "/" + pod->occupant.pod->name;
        continue;
      }
      entry.gang = name->second;
      if (!std::ranges::contains(status.gangs, entry.gang)) status.gangs.push_back(entry.gang);
    }
  }
  return result;
}

void count_slices_and_chips(const StatusModules& modules, Totals& totals) {
  const Fleet& fleet = modules.fleet();
  const std::vector<Slice> cubes = unformed_cubes(fleet);
  for (const Slice* slice : whole_slices(fleet, cubes)) {
    ++totals.slices[{slice->accelerator, slice->topology, slice_state(modules.gangs, *slice)}];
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
