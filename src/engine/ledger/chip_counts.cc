#include "engine/ledger/chip_counts.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "engine/gangs/requests.h"
#include "model/keys.h"
#include "model/topology.h"

namespace slicepack::engine {
namespace {

// The chips of the slices' hosts on which no member has a spot. A member on a host that has
// vanished already pays for the host that replaces it.
ChipCounts idle_chips(const Cache& cache, const Room& room) {
  std::unordered_set<HostId> busy;
  int paid = 0;
  for (const Room::Spot& spot : room.spots) {
    if (spot.amount.tpus() == 0 || !busy.insert(spot.host).second) continue;
    const Host* host = cache.fleet().find(spot.host);
    paid += host != nullptr && !host->present ? 1 : 0;
  }
  ChipCounts idle;
  for (const HostId id : room.exclusive) {
    const Host* host = busy.contains(id) ? nullptr : cache.fleet().find(id);
    if (host != nullptr && paid-- <= 0) idle.add_room(cache, host, {{kTpu, host->chips}});
  }
  return idle;
}

// What the gang lacks room for. A gang that has lost its slice needs a whole one, though some of
// its members have succeeded.
ChipCounts wishes_of(const Cache& cache, const Ledger& ledger, const Gang& gang) {
  const Reservation* reservation = ledger.reservations.of(gang.id);
  const GangSummary& summary = gang.summary;
  ChipCounts wanted;
  int64_t stand_ins = 0;
  if (reservation == nullptr) {
    wanted.add_wishes(cache, gang);
    if (gang.group->summary.started && !gang.started() && summary.present < summary.spec.size)
      stand_ins = summary.spec.size - summary.present - summary.missing;
  } else if (reservation->provisional) {
    stand_ins = std::ssize(summary.unbound) + summary.missing -
                std::ranges::count_if(reservation->slots,
                                      [](const Slot& slot) { return slot.load.has_value(); });
  }
  if (summary.lead->base_need)
    wanted.add_wish(cache, *summary.lead->base_need, stand_in_requests(gang), stand_ins);
  return wanted;
}

// A node that vanished before slicepack started has left no labels. A member there is counted under
// the other members' accelerator, or else under the one that it asked for.
void add_bound_members(const Cache& cache, const Gang& gang, ChipCounts& chips) {
  const Host* sibling = nullptr;
  std::vector<const PodRecord*> lost;
  for (const PodRecord* record : gang.summary.bound) {
    const Host* host = cache.fleet().find(record->node());
    if (host == nullptr || (!host->present && host->node.labels.empty())) {
      lost.push_back(record);
      continue;
    }
    chips.add_room(cache, host, record->pod.requests);
    if (record->has_chips) sibling = host;
  }
  for (const PodRecord* record : lost) {
    if (sibling == nullptr && record->base_need) {
      chips.add_wish(cache, *record->base_need, record->pod.requests);
    } else {
      chips.add_room(cache, sibling, record->pod.requests);
    }
  }
}

ChipCounts with_wishes(const GroupChips& chips, bool only_backed) {
  ChipCounts had = chips.used;
  for (const ChipCount& count : chips.reserved.all()) had.add(count);
  ChipCounts all = had;
  for (ChipCount wish : chips.wanted.all()) {
    const auto like = std::ranges::find(had.all(), wish.resource, &ChipCount::resource);
    const bool has_like = like != had.all().end();
    if (has_like) wish.accelerators = like->accelerators;
    const int64_t kept = wish.resource == kTpu ? chips.kept_tpus : 0;
    if (only_backed) wish.chips = std::min(wish.chips, kept + (has_like ? like->chips : 0));
    all.add(std::move(wish));
  }
  return all;
}

}  // namespace

std::string_view accelerator_key(std::string_view resource) {
  if (resource == kTpu) return keys::kTpuAccelerator;
  return resource == kGpu ? keys::kGpuAccelerator : "";
}

std::vector<std::string> accelerators_for(const Fleet& fleet, const Need& need,
                                          std::string_view resource) {
  const std::string_view key = accelerator_key(resource);
  if (key.empty()) return {};
  std::vector<std::string> names;
  const auto add = [&names](const std::string& name) {
    if (!name.empty() && !std::ranges::contains(names, name)) names.push_back(name);
  };
  // Of a long list, only those that the fleet has can matter.
  const auto exists = [&](const std::string& name) {
    return !fleet.index().with(key, name).empty();
  };
  for (const Selector& option : need.options) {
    if (const auto listed = option.allowed_values(key)) {
      for (const std::string& name : *listed) {
        if (listed->size() == 1 || exists(name)) add(name);
      }
    } else if (resource == kTpu) {
      const auto topologies = option.allowed_values(keys::kTpuTopology);
      for (const auto& [shape, stock] : fleet.shapes()) {
        if (!topologies || std::ranges::contains(*topologies, shape.topology))
          add(shape.accelerator);
      }
    }
  }
  return names;
}

void ChipCounts::add(ChipCount count) {
  if (count.chips <= 0) return;
  for (ChipCount& known : counts_) {
    if (known.resource != count.resource || known.accelerators != count.accelerators) continue;
    known.chips += count.chips;
    return;
  }
  counts_.push_back(std::move(count));
}

void ChipCounts::add_room(const Cache& cache, const Host* host, const Resources& requests) {
  for (const std::string& resource : cache.chip_resources()) {
    const int64_t chips = std::min<int64_t>(requests.get(resource), INT32_MAX);
    if (chips == 0) continue;
    ChipCount count{.resource = resource, .chips = chips};
    const std::string_view name =
        host != nullptr ? host->node.labels.get(accelerator_key(resource)) : "";
    if (!name.empty()) count.accelerators.emplace_back(name);
    add(std::move(count));
  }
}

void ChipCounts::add_room(const Cache& cache, Room room) {
  const auto has_vanished = [&cache](HostId id) {
    const Host* host = cache.fleet().find(id);
    return host == nullptr || !host->present;
  };
  std::erase_if(room.spots, [&](const Room::Spot& spot) { return has_vanished(spot.host); });
  std::erase_if(room.exclusive, has_vanished);
  for (const Room::Spot& spot : room.spots)
    add_room(cache, cache.fleet().find(spot.host), spot.amount);
  const ChipCounts idle = idle_chips(cache, room);
  for (const ChipCount& count : idle.all()) add(count);
}

void ChipCounts::add_wishes(const Cache& cache, const Request& request) {
  for (const GangRequest& gang : request.gangs) {
    int64_t tpus = 0;
    const Need* on_tpus = nullptr;
    for (const auto alike : gang.members | std::views::chunk_by([](const Want& a, const Want& b) {
                              return a.need == b.need;
                            })) {
      const Need& need = *alike.front().need;
      add_wish(cache, need, need.requests, std::ssize(alike));
      tpus += need.requests.tpus() * std::ssize(alike);
      if (need.requests.tpus() > 0) on_tpus = &need;
    }
    if (on_tpus == nullptr || !gang.slice || gang.slice->topologies.empty()) continue;
    int64_t whole = INT32_MAX;
    for (const std::string& topology : gang.slice->topologies)
      whole = std::min<int64_t>(whole, topology_chips(topology).value_or(0));
    add_wish(cache, *on_tpus, {{kTpu, whole - tpus}});
  }
}

void ChipCounts::add_wish(const Cache& cache, const Need& need, const Resources& requests,
                          int64_t pods) {
  for (const std::string& resource : cache.chip_resources()) {
    const int64_t chips = pods * std::min<int64_t>(requests.get(resource), INT32_MAX);
    if (chips > 0) add({resource, accelerators_for(cache.fleet(), need, resource), chips});
  }
}

void ChipCounts::add_wishes(const Cache& cache, const Gang& gang) {
  const GangSummary& summary = gang.summary;
  for (auto first = summary.unbound.begin(); first != summary.unbound.end();) {
    const NeedPtr& need = (*first)->base_need;
    const auto last = std::find_if(first, summary.unbound.end(), [&need](const PodRecord* record) {
      return record->base_need != need;
    });
    if (need) add_wish(cache, *need, need->requests, last - first);
    first = last;
  }
  if (summary.lead->base_need)
    add_wish(cache, *summary.lead->base_need, stand_in_requests(gang), summary.missing);
}

void ChipCounts::tally(Chips& into, int sign) const {
  for (const ChipCount& count : counts_) {
    into[count.resource] += sign * count.chips;
    for (const std::string& name : count.accelerators) into[name] += sign * count.chips;
  }
}

int64_t ChipCounts::of(const std::string& name) const {
  int64_t chips = 0;
  for (const ChipCount& count : counts_) {
    if (count.resource == name || std::ranges::contains(count.accelerators, name))
      chips += count.chips;
  }
  return chips;
}

ChipCounts GroupChips::whole() const { return with_wishes(*this, /*only_backed=*/false); }

ChipCounts GroupChips::backed() const { return with_wishes(*this, /*only_backed=*/true); }

GroupChips count_chips(const Cache& cache, const Ledger& ledger, const GangGroup& group) {
  const Reservations& reservations = ledger.reservations;
  const Fleet& fleet = cache.fleet();
  GroupChips chips;
  if (group.summary.active.empty()) return chips;
  const auto add_idle = [&](const Room& room, int64_t awaited) {
    // Members without a spot will take idle hosts, if those can be used again.
    const ChipCounts all_idle = idle_chips(cache, room);
    for (ChipCount idle : all_idle.all()) {
      const int64_t taken = std::min(awaited, idle.chips);
      awaited -= taken;
      idle.chips -= taken;
      chips.kept_tpus += taken;
      (group.summary.started ? chips.used : chips.reserved).add(std::move(idle));
    }
  };
  for (const Gang* gang : group.summary.active) {
    add_bound_members(cache, *gang, chips.used);
    if (gang->summary.evicting) continue;
    const ChipCounts wanted = wishes_of(cache, ledger, *gang);
    for (const ChipCount& count : wanted.all()) chips.wanted.add(count);
    add_idle(ledger.room_of(*gang), wanted.of(std::string(kTpu)));
  }
  for (const Reservation& reservation : reservations.of(group.id)) {
    for (const Slot& slot : reservation.slots) {
      if (slot.load) chips.reserved.add_room(cache, fleet.find(slot.host), slot.need->requests);
    }
    if (!reservation.gang) add_idle(Ledger::room_of(reservation), 0);
  }
  const Gang& model = *group.summary.active.front();
  for (const Vacancy& vacancy :
       group.evicting() ? std::span<const Vacancy>() : group.summary.vacancies) {
    const int64_t gangs =
        vacancy.gangs - std::ranges::count_if(reservations.of(group.id), [&](const Reservation& r) {
          return !r.gang && vacancy.is_for(r.spec);
        });
    if (const workload::Role* role = vacancy.role) {
      chips.wanted.add_wish(cache, *cache.intern(role->intent.demand, nullptr), role->pod.requests,
                            gangs * role->intent.gang->size);
    } else if (model.summary.lead->base_need) {
      chips.wanted.add_wish(cache, *model.summary.lead->base_need, stand_in_requests(model),
                            gangs * model.summary.spec.size);
    }
  }
  return chips;
}

}  // namespace slicepack::engine
