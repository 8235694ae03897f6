#include "engine/ledger/reservations.h"

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"

namespace slicepack::engine {
namespace {

// Whether the pod would take more accelerators than its team was charged for.
bool outgrows(const Slot& slot, const PodRecord& record) {
  bool is_more = false;
  record.need->requests.for_each([&](std::string_view name, int64_t amount) {
    is_more |= name.contains('/') && !name.starts_with(kClassPrefix) &&
               amount > slot.need->requests.get(name);
  });
  return record.has_chips && is_more;
}

bool suits(const Fleet& fleet, const Slot& slot, const PodRecord& record) {
  const Reservation& reservation = *slot.reservation;
  if (!slot.load || slot.pod != nullptr) return false;
  if (reservation.spec.bundles && slot.rank != record.membership->rank) return false;
  if (std::ranges::binary_search(record.vetting().refused_hosts, slot.host)) return false;
  if (slot.need == record.need) return true;
  const Resources& request = record.need->requests;
  const Host& host = *fleet.find(slot.host);
  const bool outside = !reservation.slices.empty() && sits_outside(record, reservation.spec);
  Resources room = Loads::spare_room(host, slot.draining ? Horizon::kDrained : Horizon::kNow);
  return request.tpus() == slot.need->requests.tpus() && !outgrows(slot, record) &&
         outside == slot.outside &&
         obstacle(host, *record.need, reservation.option) == Obstacle::kNone &&
         (room += slot.need->requests).covers(request);
}

// A free slot that suits the pod, of the pod's own rank if possible. Null if there is none.
Slot* slot_for(const Fleet& fleet, Reservation& reservation, const PodRecord& record) {
  std::vector<Slot>& slots = reservation.slots;
  auto found = std::ranges::find_if(slots, [&](const Slot& slot) {
    return slot.rank == record.membership->rank && suits(fleet, slot, record);
  });
  if (found == slots.end()) {
    found = std::ranges::find_if(slots, [&](const Slot& s) { return suits(fleet, s, record); });
  }
  return found == slots.end() ? nullptr : &*found;
}

// A started set may be given a slice that has yet to drain. No gang starts in it until all of it
// has, as an eviction there may still fail.
bool awaits_slice(const Fleet& fleet, const Reservation& reservation) {
  const auto is_leaving = [](const Load& load) {
    return load.kind == LoadKind::kLeaving && load.takes_host();
  };
  return reservation.starts_gang &&
         std::ranges::any_of(reservation.exclusives, [&](LoadRef exclusive) {
           return std::ranges::any_of(fleet.find(exclusive.host)->loads, is_leaving);
         });
}

bool uses_any(const Reservation& reservation, const std::set<HostId>& hosts) {
  const auto is_there = [&](const auto& room) { return hosts.contains(room.host); };
  return !hosts.empty() && (std::ranges::any_of(reservation.slots, is_there) ||
                            std::ranges::any_of(reservation.exclusives, is_there));
}

// Uses up one vacancy for a gang with this spec. Returns false if none is left.
bool fill_one(std::vector<Vacancy>& vacancies, const GangSpec& spec) {
  const auto found = std::ranges::find_if(
      vacancies, [&spec](const Vacancy& each) { return each.gangs > 0 && each.is_for(spec); });
  if (found != vacancies.end()) --found->gangs;
  return found != vacancies.end();
}

}  // namespace

void Reservations::reserve(GroupId group, const Draft& draft, const GangPlacement& placement,
                           size_t option, const std::string& lenders) {
  Reservation& reservation = groups_[group].reservations.emplace_back(
      Reservation{.spec = draft.spec,
                  .option = option,
                  .provisional = draft.request.partial,
                  .starts_gang = draft.gang == nullptr || !draft.gang->started(),
                  .partial = draft.request.partial,
                  .planned_at = context_.now(),
                  .lenders = lenders});
  context_.publish(SlotsReserved{group});
  if (draft.gang != nullptr) {
    reservation.gang = draft.gang->id;
    GangRoom& room = gangs_[draft.gang->id];
    room.reservation = &reservation;
    room.strayed = false;
  }
  reservation.slots.reserve(placement.hosts.size());
  for (size_t m = 0; m < placement.hosts.size(); ++m) {
    const Want& want = draft.request.members[m];
    const Host* host = placement.hosts[m];
    if (host == nullptr) continue;
    const Resources& amount = want.need->requests;
    const bool draining = !Loads::spare_room(*host, Horizon::kNow).covers(amount);
    Slot& slot = reservation.slots.emplace_back(
        Slot{.reservation = &reservation,
             .host = host->id,
             .load = loads_.add(host->id, group, LoadKind::kReserved, amount, want.footprint),
             .need = want.need,
             .footprint = want.footprint,
             .rank = draft.members[m].rank,
             .outside = want.outside,
             .draining = draining});
    reservation.provisional |= draining;
    reservation.unready |= host->node.stranded;
    loads_.check_neighbours(*slot.load);
    if (draft.members[m].pod != nullptr) occupy(slot, *draft.members[m].pod);
  }
  // Only a started group is given room that has yet to drain.
  if (draft.gang != nullptr && draft.gang->group->summary.started) {
    mark_barred_slots(loads_.fleet(), reservation.slots);
    reservation.provisional |= std::ranges::any_of(reservation.slots, &Slot::draining);
  }
  for (const Slice* slice : placement.slices) {
    reservation.slices.push_back(slice->name);
    if (slice->kind == SliceKind::kPlanned) {
      reservation.unready = true;
      reservation.formation = {.key = slice->name,
                               .formed_by = context_.config.signature(),
                               .accelerator = slice->accelerator,
                               .topology = slice->topology};
      for (const Partition* partition : slice->partitions)
        reservation.formation->partitions.push_back(partition->id);
    }
    for (const Host* host : slice->hosts) {
      reservation.exclusives.push_back(loads_.add(host->id, group, LoadKind::kExclusive, {}));
      loads_.check_neighbours(reservation.exclusives.back());
    }
  }
  if (awaits_slice(loads_.fleet(), reservation)) {
    for (Slot& slot : reservation.slots) slot.draining = true;
    reservation.provisional = true;
  }
}

void Reservations::keep_together(GroupId group) {
  std::list<Reservation>& reservations = groups_[group].reservations;
  if (std::ranges::none_of(reservations, &Reservation::unready)) return;
  for (Reservation& reservation : reservations) reservation.held_back = !reservation.unready;
}

std::vector<std::string> Reservations::forming(GroupId group) const {
  std::vector<std::string> names;
  if (!context_.config.form_slices) return names;
  for (const Reservation& reservation : of(group)) {
    if (reservation.formation) names.push_back(reservation.formation->key);
  }
  return names;
}

void Reservations::drop(GroupId group, Reservation& reservation) {
  for (const Slot& slot : reservation.slots) {
    if (slot.pod != nullptr) {
      context_.agenda.review(slot.pod->id);
      vacate_slot(*slot.pod);
    }
    if (slot.load) loads_.remove(*slot.load, Freed::kAnnounced);
  }
  for (const LoadRef load : reservation.exclusives) loads_.remove(load, Freed::kAnnounced);
  if (reservation.gang) gangs_[*reservation.gang].reservation = nullptr;
  groups_[group].reservations.remove_if([&](const Reservation& r) { return &r == &reservation; });
  context_.publish(Released{group});
}

void Reservations::release(const Gang& gang) { drop(gang.group->id, *gangs_[gang.id].reservation); }

void Reservations::release_all(GroupId group) {
  while (!of(group).empty()) drop(group, groups_[group].reservations.front());
}

void Reservations::release_provisional(GroupId group) {
  std::list<Reservation>& reservations = groups_[group].reservations;
  for (auto next = reservations.begin(); next != reservations.end();) {
    Reservation& reservation = *next++;
    if (reservation.provisional) drop(group, reservation);
  }
}

void Reservations::give_up_vacancies(GroupId group, bool gives_up) {
  if (gives_up == has_given_up_vacancies(group)) return;
  groups_[group].has_given_up_vacancies = gives_up;
  std::list<Reservation>& reservations = groups_[group].reservations;
  for (auto next = reservations.begin(); gives_up && next != reservations.end();) {
    Reservation& reservation = *next++;
    if (!reservation.gang) drop(group, reservation);
  }
}

bool Reservations::open_drained_slots(GroupId group) {
  bool changed = false;
  GroupRoom* room = groups_.find(group);
  if (room == nullptr) return false;
  for (Reservation& reservation : room->reservations) {
    std::vector<Slot>& slots = reservation.slots;
    if (std::ranges::none_of(slots, &Slot::draining) || awaits_slice(loads_.fleet(), reservation))
      continue;
    std::map<HostId, Resources> free;
    for (const Slot& slot : slots) {
      if (!slot.draining) continue;
      const Host& host = *loads_.fleet().find(slot.host);
      free.try_emplace(slot.host, Loads::spare_room(host, Horizon::kNow)).first->second +=
          slot.need->requests;
    }
    std::vector<Slot> open;
    for (const Slot& slot : slots) {
      if (!slot.load) continue;
      Slot& copy = open.emplace_back(slot);
      if (!slot.draining) continue;
      copy.draining = !free[slot.host].covers(slot.need->requests);
      free[slot.host] -= slot.need->requests;
    }
    mark_barred_slots(loads_.fleet(), open);
    auto next = open.begin();
    for (Slot& slot : slots) {
      if (!slot.load || (next++)->draining || !std::exchange(slot.draining, false)) continue;
      changed = true;
      if (slot.pod != nullptr) context_.agenda.review(slot.pod->id);
    }
    reservation.provisional = reservation.partial || std::ranges::any_of(slots, &Slot::draining);
  }
  if (changed) context_.publish(SlotsReserved{group});
  return changed;
}

void Reservations::on(const GangLeft& event) {
  if (Reservation* reservation = gangs_.get(event.gang).reservation) {
    if (event.dissolved && !event.was_started) {
      // The gang's place in the set stays reserved, for the gang that will replace it.
      reservation->gang.reset();
    } else {
      drop(event.group, *reservation);
    }
  }
  gangs_.erase(event.gang);
}

void Reservations::note_lost_room(GroupId group, HostId host) {
  if (!of(group).empty()) groups_[group].lost.insert(host);
}

void Reservations::refit(const GangGroup& group) {
  GroupRoom* room = groups_.find(group.id);
  if (room == nullptr) return;
  const std::set<HostId> lost = std::exchange(room->lost, {});
  if (room->reservations.empty()) return;
  const GroupSummary& summary = group.summary;
  std::vector<Reservation*> misfits;
  bool uncovered = false;
  for (const Gang* gang : group.gangs) {
    GangRoom& own = gangs_[gang->id];
    // In a set with a surplus gang, the active and the surplus gang can swap with neither
    // recounted.
    const bool is_active =
        group.gangs.size() == summary.active.size() || std::ranges::contains(summary.active, gang);
    const bool may_have_swapped =
        group.gangs.size() > summary.active.size() && (!summary.started || !is_active);
    if (!std::exchange(own.recounted, false) && !may_have_swapped) continue;
    const bool wanted = is_active && !gang->summary.evicting && !gang->summary.disagreement &&
                        gang->summary.lacks_members();
    if (wanted && own.reservation == nullptr) adopt_spare(*gang);
    if (own.reservation == nullptr) {
      uncovered |= wanted;
    } else if (!wanted || !fill_slots(*gang)) {
      misfits.push_back(own.reservation);
    }
  }
  std::vector<Vacancy> vacancies = summary.vacancies;
  for (Reservation& reservation : room->reservations) {
    const bool excess = !reservation.gang && !fill_one(vacancies, reservation.spec);
    // Spots on shared nodes are stored for the set and not for each gang. So when a host is lost
    // they are all assigned again, as a new process would.
    const bool is_dealt_again =
        !lost.empty() && reservation.exclusives.empty() && reservation.vacant();
    if ((excess || uses_any(reservation, lost) ||
         (summary.started && (reservation.held_back || is_dealt_again))) &&
        !std::ranges::contains(misfits, &reservation)) {
      misfits.push_back(&reservation);
    }
  }
  if (summary.started) {
    for (Reservation* reservation : misfits) drop(group.id, *reservation);
    return;
  }
  const bool fits =
      misfits.empty() && !uncovered &&
      std::ssize(room->reservations) == std::ssize(summary.active) + summary.gangs_missing;
  if (!fits || (!summary.incomplete && std::exchange(room->unchecked, false) &&
                find_breach(loads_.fleet(), open_slots(group.id), Scrutiny::kEveryRule))) {
    release_all(group.id);
  }
}

std::vector<const Slot*> Reservations::open_slots(GroupId group) const {
  std::vector<const Slot*> slots;
  for (const Reservation& reservation : of(group)) {
    for (const Slot& slot : reservation.slots) {
      if (slot.load) slots.push_back(&slot);
    }
  }
  return slots;
}

bool Reservations::confirm(const GangGroup& group, const Pods& members) {
  std::vector<const Slot*> slots;
  slots.reserve(members.size());
  for (const PodRecord* member : members) slots.push_back(slot_of(*member));
  const bool whole = !group.summary.started && !group.summary.incomplete;
  const auto breach = whole
                          ? find_breach(loads_.fleet(), open_slots(group.id), Scrutiny::kEveryRule)
                          : find_breach(loads_.fleet(), slots, Scrutiny::kConflicts);
  if (breach) context_.publish(Displaced{group.id, breach->slot->host});
  return !breach;
}

void Reservations::adopt_spare(const Gang& gang) {
  if (gang.started() || gang.summary.unbound.empty()) return;
  for (Reservation& reservation : groups_[gang.group->id].reservations) {
    if (reservation.gang || reservation.spec != gang.summary.spec) continue;
    // A leader that requests no TPU has no slot there, but the gang is planned again then.
    const PodRecord& lead = *gang.summary.lead;
    if (!lead.membership->companion && slot_for(loads_.fleet(), reservation, lead) == nullptr) {
      continue;
    }
    reservation.gang = gang.id;
    gangs_[gang.id].reservation = &reservation;
    return;
  }
}

// Gives each unbound member a slot. Returns whether the reservation then matches the gang.
bool Reservations::fill_slots(const Gang& gang) {
  const GangRoom& room = gangs_[gang.id];
  Reservation& reservation = *room.reservation;
  const GangSummary& summary = gang.summary;
  if (reservation.spec != summary.spec || reservation.provisional || room.strayed) return false;
  // The gang's bound members kept the slice, and the last of them has gone.
  if (!reservation.starts_gang && !gang.started()) return false;
  auto taken = std::ranges::count_if(reservation.slots, &Slot::pod);
  for (const PodRecord* record : summary.unbound) {
    if (Slot* own = slots_.get(record->id)) {
      if (own->footprint != record->footprint && !refill(gang, *own, *record)) return false;
      continue;
    }
    Slot* slot = slot_for(loads_.fleet(), reservation, *record);
    if (slot == nullptr || !refill(gang, *slot, *record)) return false;
    occupy(*slot, *record);
    ++taken;
  }
  const auto open =
      std::ranges::count_if(reservation.slots, [](const Slot& slot) { return !!slot.load; });
  return taken == std::ssize(summary.unbound) && open == taken + summary.missing && open > 0;
}

// Makes the slot's load the pod's own. Returns false if the pod is unlike the one that was planned
// for, and cannot be there. A check of each member would be too expensive for a large gang, so only
// the first of each kind is checked until the group is complete.
bool Reservations::refill(const Gang& gang, Slot& slot, const PodRecord& record) {
  if (slot.need == record.need && slot.footprint == record.footprint) return true;
  const bool same_rules = alike(slot.footprint.get(), record.footprint.get());
  const LoadRef load = loads_.add(slot.host, gang.group->id, LoadKind::kReserved,
                                  record.need->requests, record.footprint);
  loads_.remove(*std::exchange(slot.load, load),
                slot.need == record.need ? Freed::kQuietly : Freed::kAnnounced);
  slot.need = record.need;
  slot.footprint = record.footprint;
  if (same_rules) return true;
  groups_[gang.group->id].unchecked = true;
  const FootprintPtr last =
      std::exchange(gangs_[gang.id].reservation->last_checked, record.footprint);
  const Slot* checked = &slot;
  return (alike(last.get(), record.footprint.get()) && !gang.started()) ||
         !find_breach(loads_.fleet(), {&checked, 1}, Scrutiny::kConflicts);
}

void Reservations::occupy(Slot& slot, const PodRecord& record) {
  slot.pod = &record;
  slots_[record.id] = &slot;
  context_.agenda.review(record.id);
}

void Reservations::vacate_slot(const PodRecord& record) {
  if (Slot* slot = slots_.get(record.id)) slot->pod = nullptr;
  slots_.erase(record.id);
}

void Reservations::use_slot(const PodRecord& record) {
  Slot& slot = *slots_.get(record.id);
  vacate_slot(record);
  loads_.remove(*std::exchange(slot.load, std::nullopt), Freed::kQuietly);
}

std::string Reservations::planned_slice(const PodRecord& record) const {
  const Slot& slot = *slot_of(record);
  const Host& host = *loads_.fleet().find(slot.host);
  if (!slot.outside && slot.reservation->formation) return slot.reservation->formation->key;
  if (slot.outside || host.slice() == nullptr) return "";
  for (const Host::Link link : host.links) {
    if (std::ranges::contains(slot.reservation->slices, link.slice->name)) return link.slice->name;
  }
  return record.pod.requests.tpus() > 0 ? host.slice()->name : "";
}

int Reservations::spare(GroupId group) const {
  return static_cast<int>(
      std::ranges::count_if(of(group), [](const Reservation& r) { return !r.gang; }));
}

size_t Reservations::load_count() const {
  size_t count = 0;
  for (const auto& [id, room] : groups_) {
    for (const Reservation& reservation : room.reservations) {
      count += reservation.exclusives.size();
      for (const Slot& slot : reservation.slots) count += slot.load ? 1 : 0;
    }
  }
  return count;
}

void Reservations::check_invariants(const GangGroup& group) const {
  const std::list<Reservation>& reservations = of(group.id);
  for (const Reservation& reservation : reservations) {
    invariant(
        !reservation.gang || (of(*reservation.gang) == &reservation &&
                              std::ranges::contains(group.gangs, *reservation.gang, &Gang::id)),
        "ledger: a reservation is for one gang of its group");
    invariant(group.summary.started || !reservation.provisional,
              "ledger: only a started group has provisional room");
    for (const Slot& slot : reservation.slots) {
      invariant(slot.pod == nullptr || (slot_of(*slot.pod) == &slot && slot.load &&
                                        slot.pod->pending && !slot.pod->bound()),
                "ledger: a slot has room for one unbound pod");
    }
  }
  if (group.summary.started || reservations.empty()) return;
  invariant(!group.find_unbound([this](const PodRecord& pod) { return !slot_of(pod); }) &&
                spare(group.id) == group.summary.gangs_missing,
            "ledger: an unstarted group has room for all its members or for none");
}

}  // namespace slicepack::engine
