#include "engine/survey.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/announcer.h"
#include "engine/requests.h"
#include "engine/reservations.h"
#include "engine/singles.h"
#include "model/keys.h"

namespace slicepack::engine {
namespace {

// A started gang's seats are reserved, though its slice is used.
ChipState chip_state(const State& s, const Host& host) {
  bool reserved = false;
  bool claimed = false;
  for (const Load& load : host.loads) {
    if (!load.takes_host()) continue;
    if (load.kind != LoadKind::kReserved && load.kind != LoadKind::kClaim) return ChipState::kUsed;
    (load.kind == LoadKind::kReserved || s.holds.contains(load.owner) ? reserved : claimed) = true;
  }
  if (reserved) return ChipState::kReserved;
  const auto idle = [](Host::Link link) {
    return link.slice->whole() && link.slice->taken_hosts == 0;
  };
  const bool usable = host.links.empty() ? !host.sliceless && host.fault.empty()
                                         : std::ranges::any_of(host.links, idle);
  return usable && !claimed ? ChipState::kFree : ChipState::kStranded;
}

SliceState slice_state(const State& s, const Slice& slice) {
  if (!slice.whole()) return SliceState::kBroken;
  if (slice.taken_hosts == 0) return SliceState::kFree;
  const auto in_use = [&](const Load& load) {
    if (load.kind == LoadKind::kReserved || !load.takes_host()) return false;
    const auto unit = s.units.find(load.owner);
    return load.kind != LoadKind::kClaim ||
           (unit != s.units.end() && !unit->second.is_set && unit->second.muster.started);
  };
  const bool used = std::ranges::any_of(
      slice.hosts, [&](const Host* host) { return std::ranges::any_of(host->loads, in_use); });
  return used ? SliceState::kUsed : SliceState::kReserved;
}

Phase gang_state(const Gang& gang, const std::optional<Reason>& reason) {
  if (!reason) return Phase::kRunning;
  if (gang.started()) return Phase::kDegraded;
  if (gang.berth != nullptr) return Phase::kReserved;
  if (is_infeasible(*reason)) return Phase::kInfeasible;
  const std::string_view code = code_of(*reason);
  if (code == "incomplete" || code == "disagreement" || code == "surplus") {
    return Phase::kIncomplete;
  }
  return code == "refused" || code == "timed_out" ? Phase::kBackingOff : Phase::kWaiting;
}

std::string ordinal(int number) {
  const int last = number / 10 % 10 == 1 ? 0 : number % 10;
  return fmt::format("{}{}", number, last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th");
}

// Waiters are in one line if they want the same shape, or else the same nodes.
std::unordered_map<OwnerId, int> places_in_line(const State& s) {
  std::unordered_map<OwnerId, int> places;
  std::map<std::string, int> lines;
  for (const auto& [place, unit] : s.queue) {
    if (!unit->request || !unit->verdict || is_infeasible(unit->verdict->reason)) continue;
    const GangRequest& gang = unit->request->gangs.front();
    const auto* shortage = std::get_if<why::SliceShortage>(&unit->verdict->reason);
    places[unit->id] =
        ++lines[shortage != nullptr ? shortage->shape : gang.members[0].need->selector(0).text()];
  }
  return places;
}

// NAMESPACE/NAME of the gang that has each host.
std::unordered_map<HostId, std::string> tenants(const State& s) {
  std::unordered_map<HostId, std::string> names;
  for (const auto& [id, unit] : s.units) {
    for (const Gang* gang : unit.gangs) {
      for (const LoadRef load : gang->claims)
        names.try_emplace(load.host, unit.ns + "/" + gang->name);
    }
    for (const Berth& berth : unit.berths) {
      const std::string name =
          unit.ns + "/" + (berth.gang != nullptr ? berth.gang->name : unit.name);
      for (const LoadRef load : berth.claims) names.try_emplace(load.host, name);
      for (const Seat& seat : berth.seats) {
        if (seat.need->requests.tpus() > 0) names.try_emplace(seat.host, name);
      }
    }
  }
  for (const auto& [id, held] : s.holds) {
    for (const HostId host : held.hosts) {
      if (chip_state(s, *s.fleet.find(host)) != ChipState::kUsed)
        names.try_emplace(host, held.lineage);
    }
  }
  return names;
}

template <typename Visit>
void for_each_whole_slice(const State& s, Visit visit) {
  for (const auto& [shape, stock] : s.fleet.shapes()) {
    if (!shape.sub_slice) std::ranges::for_each(stock.all, visit);
  }
}

std::string uid_of_a_member(const Unit& unit) {
  for (const Gang* gang : unit.muster.active) {
    if (gang->started()) return gang->roll.bound.front()->pod.ref.uid;
  }
  return unit.muster.active.empty() ? "" : unit.muster.active.front()->roll.first->pod.ref.uid;
}

KeptRoom survey_hold(const State& s, const Hold& held) {
  KeptRoom room{.kind = KeptRoom::Kind::kStarvationHold, .owner = held.lineage};
  if (held.kind == HoldKind::kPreemption) room.kind = KeptRoom::Kind::kPreemptionHold;
  if (held.kind == HoldKind::kRelocation) room.kind = KeptRoom::Kind::kRelocationHold;
  if (const auto unit = s.units.find(held.unit); unit != s.units.end()) {
    room.uid = uid_of_a_member(unit->second);
  }
  for (const LoadRef ref : held.loads) {
    const Host& host = *s.fleet.find(ref.host);
    if (std::ranges::find(host.loads, ref.id, &Load::id)->kind == LoadKind::kReserved) {
      room.spots.push_back({host.name()});
    }
  }
  return room;
}

}  // namespace

PodStatus survey_pod(const State& s, const PodRecord& record) {
  PodStatus status{.ref = record.pod.ref, .node = record.node(), .bound = record.bound()};
  if (record.gang != nullptr) status.gang = record.gang->name;
  if (record.bound()) {
    const Host* host = s.fleet.find(record.node());
    status.slice = record.slice;
    if (status.slice.empty() && host != nullptr && host->slice() != nullptr &&
        record.pod.requests.tpus() > 0) {
      status.slice = host->slice()->name;
    }
  } else if (record.ours && record.pending) {
    if (const Seat* seat = record.pending->seat) {
      status.node = s.fleet.find(seat->host)->name();
      status.slice = slice_of_seat(s, record);
    }
    if (record.membership || record.mistake || record.pod.gated || !s.active()) {
      status.reason = reason_for(s, record, Detail::kFull);
    } else {
      const auto host = best_host(s, record);
      status.reason = describe(host ? why::Planned() : host.error(), Detail::kFull);
    }
  }
  return status;
}

std::vector<SliceStatus> survey_slices(const State& s) {
  const std::unordered_map<HostId, std::string> names = tenants(s);
  std::vector<const Slice*> slices;
  for_each_whole_slice(s, [&](const Slice* slice) { slices.push_back(slice); });
  std::ranges::sort(slices, ByName());
  std::vector<SliceStatus> result;
  result.reserve(slices.size());
  for (const Slice* slice : slices) {
    SliceStatus& status = result.emplace_back(SliceStatus{
        slice->name, slice->pool, slice->accelerator, slice->topology, slice_state(s, *slice),
        slice->chips_per_host, slice->expected_hosts, slice->usable_hosts});
    for (const Host* host : slice->hosts) {
      HostStatus& entry = status.hosts.emplace_back(HostStatus{
          .name = host->name(), .state = chip_state(s, *host), .fault = std::string(host->fault)});
      if (entry.fault.empty() && !host->links[0].healthy) entry.fault = "in an unhealthy partition";
      const auto name = names.find(host->id);
      if (name == names.end()) continue;
      entry.gang = name->second;
      if (!std::ranges::contains(status.gangs, entry.gang)) status.gangs.push_back(entry.gang);
    }
  }
  return result;
}

std::vector<GangStatus> survey_gangs(const State& s) {
  const std::unordered_map<OwnerId, int> places = places_in_line(s);
  std::vector<GangStatus> result;
  for (const auto& [id, unit] : s.units) {
    for (const Gang* gang : unit.gangs) {
      if (gang->members.empty()) continue;
      const Roll& roll = gang->roll;
      const auto reason = reason_of(s, *gang);
      GangStatus& status = result.emplace_back(GangStatus{
          .ns = gang->ns,
          .name = gang->name,
          .set = unit.is_set ? unit.name : "",
          .state = gang_state(*gang, reason),
          .size = roll.spec.size,
          .present = roll.present,
          .bound = static_cast<int>(std::ranges::count_if(
              roll.bound, [](const PodRecord* record) { return !record->membership->companion; })),
          .priority = roll.top_priority,
          .created = gang->members.front()->pod.created,
          .reason_code = reason ? std::string(code_of(*reason)) : "",
          .reason = reason_for(s, *gang, Detail::kFull)});
      if (const auto place = places.find(id); place != places.end()) {
        status.place_in_line = place->second;
        status.reason += fmt::format("; {} in line", ordinal(place->second));
        if (unit.hold && s.holds.at(*unit.hold).kind == HoldKind::kStarvation) {
          status.reason += ", and keeping room as it frees up";
        }
      }
      std::set<std::string> slices;
      if (gang->berth != nullptr) slices.insert_range(gang->berth->slices);
      for (const PodRecord* record : gang->members) {
        status.members.push_back(survey_pod(s, *record));
        slices.insert(status.members.back().slice);
      }
      slices.erase("");
      status.slices.assign_range(slices);
    }
  }
  std::ranges::stable_sort(result, {}, [](const GangStatus& gang) {
    return std::pair(-int64_t{gang.priority}, gang.created);
  });
  return result;
}

Totals survey_totals(const State& s) {
  Totals totals;
  for_each_whole_slice(s, [&](const Slice* slice) {
    ++totals.slices[{slice->accelerator, slice->topology, slice_state(s, *slice)}];
  });
  for (const auto& [scarce, hosts] : s.fleet.by_scarce()) {
    for (const HostId id : hosts) {
      const Host& host = *s.fleet.find(id);
      if (host.chips == 0) continue;
      const std::string accelerator(host.node.labels.get(keys::kTpuAccelerator));
      totals.chips[{accelerator, chip_state(s, host)}] += host.chips;
    }
  }
  for (const auto& [id, unit] : s.units) {
    for (const Gang* gang : unit.gangs) {
      if (gang->members.empty()) continue;
      const auto reason = reason_of(s, *gang);
      const Phase state = gang_state(*gang, reason);
      ++totals.gangs[state];
      if (reason) ++totals.waiting_by_reason[std::string(code_of(*reason))];
      if (state == Phase::kWaiting) {
        totals.oldest_waiter =
            std::min(totals.oldest_waiter.value_or(Time::max()), unit.muster.created);
      }
    }
  }
  return totals;
}

std::vector<KeptRoom> survey_kept_room(const State& s) {
  std::vector<KeptRoom> result;
  for (const auto& [id, unit] : s.units) {
    if (unit.berths.empty()) continue;
    KeptRoom& room = result.emplace_back(
        KeptRoom{.owner = unit.ns + "/" + unit.name, .uid = uid_of_a_member(unit)});
    for (const Berth& berth : unit.berths) {
      for (const Seat& seat : berth.seats) {
        if (!seat.load) continue;
        room.spots.push_back(
            {s.fleet.find(seat.host)->name(), seat.pod != nullptr ? seat.pod->pod.ref.uid : ""});
      }
    }
  }
  for (const OwnerId id : std::set(s.steered.begin(), s.steered.end())) {
    const PodRecord& record = *s.find_pod(id);
    const PodRef& ref = record.pod.ref;
    result.push_back({.owner = ref.ns + "/" + ref.name,
                      .uid = ref.uid,
                      .spots = {{s.fleet.find(record.pending->steer->host)->name(), ref.uid}}});
  }
  for (const auto& [id, held] : s.holds) result.push_back(survey_hold(s, held));
  return result;
}

}  // namespace slicepack::engine
