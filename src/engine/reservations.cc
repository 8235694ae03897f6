#include "engine/reservations.h"

#include <algorithm>

#include "engine/holds.h"

namespace slicepack::engine {
namespace {

// What is left on the host for reservations: holds and steered pods give way to them.
Resources spare_room(const State& s, const Host& host, Horizon horizon) {
  Resources free = host.free;
  for (const Load& load : host.loads) {
    if ((horizon == Horizon::kDrained && load.kind == LoadKind::kLeaving) ||
        s.holds.contains(load.owner) ||
        (load.kind == LoadKind::kReserved && s.steered.contains(load.owner))) {
      free += load.amount;
    }
  }
  return free;
}

// Whether a load that is on the host has its room.
bool has_room(Resources spare, const Resources& amount) { return (spare += amount).covers(amount); }

void claim(State& s, OwnerId owner, const Slice& slice, std::vector<LoadRef>& claims) {
  for (const Host* host : slice.hosts) {
    claims.push_back(s.fleet.add_load(host->id, owner, LoadKind::kClaim, {}));
    note_load(s, claims.back());
  }
}

std::vector<const Slice*> slices_of(const State& s, const std::vector<PodRecord*>& bound) {
  std::vector<const Slice*> slices;
  for (const PodRecord* record : bound) {
    const Slice* slice = slice_of(s, *record);
    if (slice != nullptr && (slices.empty() || slices.back() != slice)) slices.push_back(slice);
  }
  std::ranges::sort(slices, ByName());
  slices.erase(std::unique(slices.begin(), slices.end()), slices.end());
  return slices;
}

// An eviction can still fail, or die with us. So the idle hosts of a victim's slice count as
// draining, like the others, until its pods have been deleted.
void drain_idle_hosts(State& s, Gang& gang) {
  std::vector<PodRecord*> doomed = gang.members;
  std::erase_if(doomed, [](const PodRecord* record) { return !record->doomed || !record->load; });
  std::set<HostId> busy;
  for (const PodRecord* record : doomed) {
    if (record->pod.requests.tpus() > 0) busy.insert(record->load->host);
  }
  for (const Slice* slice : slices_of(s, doomed)) {
    for (const Host* host : slice->hosts) {
      if (busy.contains(host->id)) continue;
      gang.claims.push_back(
          s.fleet.add_load(host->id, gang.unit->id, LoadKind::kLeaving, {{kTpu, host->chips}}));
    }
  }
}

void remove(State& s, LoadRef load, Freed freed) {
  if (freed == Freed::kAnnounced) s.free_up(load.host);
  s.fleet.remove_load(load);
}

void sit(State& s, PodRecord& record, Seat& seat) {
  seat.pod = &record;
  record.pending->seat = &seat;
  s.review(record);
}

bool suits(const State& s, const Berth& berth, const Seat& seat, const PodRecord& record) {
  if (!seat.load || seat.pod != nullptr) return false;
  if (berth.spec.bundles && seat.rank != record.membership->rank) return false;
  if (std::ranges::binary_search(record.pending->refused, seat.host)) return false;
  if (seat.need == record.need) return true;
  const Resources& request = record.need->requests;
  const Host& host = *s.fleet.find(seat.host);
  const bool outside = !berth.slices.empty() && sits_outside(record, berth.spec);
  Resources room = spare_room(s, host, seat.draining ? Horizon::kDrained : Horizon::kNow);
  return request.tpus() == seat.need->requests.tpus() && outside == seat.outside &&
         obstacle(host, *record.need, berth.option) == Obstacle::kNone &&
         (room += seat.need->requests).covers(request);
}

Seat* seat_for(const State& s, Berth& berth, const PodRecord& record) {
  const auto own = std::ranges::find_if(berth.seats, [&](const Seat& seat) {
    return seat.rank == record.membership->rank && suits(s, berth, seat, record);
  });
  if (own != berth.seats.end()) return &*own;
  const auto any = std::ranges::find_if(
      berth.seats, [&](const Seat& seat) { return suits(s, berth, seat, record); });
  return any == berth.seats.end() ? nullptr : &*any;
}

// Returns whether the berth then matches the gang.
bool seat_newcomers(State& s, Gang& gang) {
  Berth& berth = *gang.berth;
  const Roll& roll = gang.roll;
  if (berth.spec != roll.spec || berth.makeshift || gang.moved) return false;
  for (PodRecord* record : roll.unbound) {
    if (record->pending->seat != nullptr) continue;
    Seat* seat = seat_for(s, berth, *record);
    if (seat == nullptr) return false;
    if (seat->need != record->need) {
      const LoadRef load =
          s.fleet.add_load(seat->host, gang.unit->id, LoadKind::kReserved, record->need->requests);
      remove(s, *std::exchange(seat->load, load), Freed::kAnnounced);
      seat->need = record->need;
    }
    sit(s, *record, *seat);
  }
  const auto open =
      std::ranges::count_if(berth.seats, [](const Seat& seat) { return !!seat.load; });
  const auto taken =
      std::ranges::count_if(berth.seats, [](const Seat& seat) { return !!seat.pod; });
  return taken == std::ssize(roll.unbound) && open == taken + roll.missing && open > 0;
}

void adopt_spare_berth(State& s, Unit& unit, Gang& gang) {
  if (gang.started() || gang.roll.unbound.empty()) return;
  for (Berth& berth : unit.berths) {
    if (berth.gang != nullptr || berth.spec != gang.roll.spec) continue;
    // A leader that requests no TPU has no seat there, but the gang is planned again then.
    const PodRecord& lead = *gang.roll.lead;
    if (!lead.membership->companion && seat_for(s, berth, lead) == nullptr) continue;
    berth.gang = &gang;
    gang.berth = &berth;
    return;
  }
}

bool touches(const Berth& berth, const std::set<HostId>& hosts) {
  return !hosts.empty() &&
         (std::ranges::any_of(berth.seats,
                              [&](const Seat& seat) { return hosts.contains(seat.host); }) ||
          std::ranges::any_of(berth.claims,
                              [&](LoadRef load) { return hosts.contains(load.host); }));
}

// Bound members fix a gang's slice, so a new plan would only claim it again. Two gangs that have
// come to share one would displace each other without end.
bool is_at_home(State& s, OwnerId owner, HostId host) {
  const Unit* unit = s.find_unit(owner);
  return unit != nullptr && std::ranges::any_of(unit->gangs, [host](const Gang* gang) {
           return std::ranges::contains(gang->claims, host, &LoadRef::host);
         });
}

}  // namespace

void reserve(State& s, Unit& unit, const Draft& draft, const GangPlacement& placement,
             size_t option) {
  Berth& berth = unit.berths.emplace_back(Berth{draft.gang, draft.spec, option});
  berth.planned_at = s.now;
  if (draft.gang != nullptr) {
    draft.gang->berth = &berth;
    draft.gang->moved = false;
  }
  berth.seats.reserve(placement.hosts.size());
  for (size_t m = 0; m < placement.hosts.size(); ++m) {
    const Want& want = draft.request.members[m];
    const Host* host = placement.hosts[m];
    if (host == nullptr) {
      berth.makeshift = true;
      continue;
    }
    const Resources& amount = want.need->requests;
    const bool draining = !spare_room(s, *host, Horizon::kNow).covers(amount);
    Seat& seat = berth.seats.emplace_back(
        Seat{.host = host->id,
             .load = s.fleet.add_load(host->id, unit.id, LoadKind::kReserved, amount),
             .need = want.need,
             .rank = draft.sitters[m].rank,
             .outside = want.outside,
             .draining = draining});
    berth.makeshift |= draining;
    note_load(s, *seat.load);
    if (draft.sitters[m].pod != nullptr) sit(s, *draft.sitters[m].pod, seat);
  }
  for (const Slice* slice : placement.slices) {
    berth.slices.push_back(slice->name);
    claim(s, unit.id, *slice, berth.claims);
  }
}

bool reserve_all(State& s, Unit& unit, const std::vector<Draft>& drafts,
                 const Placement& placement) {
  drop_holds_of(s, unit);
  const size_t reviews = s.units_to_review.size();
  for (size_t g = 0; g < drafts.size(); ++g) {
    reserve(s, unit, drafts[g], placement.gangs[g], placement.option);
  }
  return s.units_to_review.size() > reviews;
}

void release_berth(State& s, Unit& unit, Berth& berth, Freed freed) {
  for (Seat& seat : berth.seats) {
    if (seat.pod != nullptr) {
      s.review(*seat.pod);
      leave_seat(*seat.pod);
    }
    if (seat.load) remove(s, *seat.load, freed);
  }
  for (const LoadRef load : berth.claims) remove(s, load, freed);
  if (berth.gang != nullptr) berth.gang->berth = nullptr;
  unit.berths.remove_if([&](const Berth& other) { return &other == &berth; });
  unit.needs_plan = true;
}

void release_all(State& s, Unit& unit) {
  if (!unit.berths.empty()) unit.released_at = s.now;
  while (!unit.berths.empty()) release_berth(s, unit, unit.berths.front());
  leave_barrier(s, unit);
}

void leave_barrier(State& s, Unit& unit) {
  if (unit.barrier_seats == 0) return;
  s.barrier_seats -= std::exchange(unit.barrier_seats, 0);
  for (const OwnerId id : std::exchange(s.behind_barrier, {})) {
    if (Unit* waiter = s.find_unit(id)) s.replan(*waiter);
  }
}

void refit(State& s, Unit& unit) {
  const Muster& muster = unit.muster;
  const std::set<HostId> disturbed = std::exchange(unit.disturbed, {});
  if (unit.berths.empty()) return;
  std::vector<Berth*> misfits;
  bool uncovered = false;
  for (Gang* gang : unit.gangs) {
    if (!std::exchange(gang->seats_stale, false)) continue;
    const Roll& roll = gang->roll;
    const bool wanted = std::ranges::contains(muster.active, gang) && !roll.evicting &&
                        !roll.disagreement && (!roll.unbound.empty() || roll.missing > 0);
    if (wanted && gang->berth == nullptr) adopt_spare_berth(s, unit, *gang);
    if (gang->berth == nullptr) {
      uncovered |= wanted;
    } else if (!wanted || !seat_newcomers(s, *gang)) {
      misfits.push_back(gang->berth);
    }
  }
  int spare = 0;
  for (Berth& berth : unit.berths) {
    const bool excess = berth.gang == nullptr && ++spare > muster.gangs_missing;
    if ((excess || touches(berth, disturbed)) && !std::ranges::contains(misfits, &berth)) {
      misfits.push_back(&berth);
    }
  }
  if (muster.started) {
    for (Berth* berth : misfits) release_berth(s, unit, *berth);
  } else if (!misfits.empty() || uncovered ||
             std::ssize(unit.berths) != std::ssize(muster.active) + muster.gangs_missing) {
    release_all(s, unit);
  }
}

std::string slice_of_seat(const State& s, const PodRecord& record) {
  const Seat& seat = *record.pending->seat;
  const Host& host = *s.fleet.find(seat.host);
  if (seat.outside || host.slice() == nullptr) return "";
  for (const Host::Link link : host.links) {
    if (std::ranges::contains(record.gang->berth->slices, link.slice->name))
      return link.slice->name;
  }
  return record.pod.requests.tpus() > 0 ? host.slice()->name : "";
}

void leave_seat(PodRecord& record) {
  if (record.pending && record.pending->seat != nullptr) {
    std::exchange(record.pending->seat, nullptr)->pod = nullptr;
  }
}

void use_seat(State& s, PodRecord& record) {
  Seat& seat = *record.pending->seat;
  leave_seat(record);
  s.fleet.remove_load(*std::exchange(seat.load, std::nullopt));
}

void update_claims(State& s, Gang& gang) {
  const std::vector<const Slice*> slices = slices_of(s, gang.roll.bound);
  if (!gang.roll.evicting && std::ranges::equal(slices, gang.claimed, {}, &Slice::key) &&
      slices.empty() == gang.claims.empty()) {
    return;
  }
  drop_claims(s, gang);
  for (const Slice* slice : slices) {
    if (!gang.roll.evicting) gang.claimed.push_back(slice->key);
    claim(s, gang.unit->id, *slice, gang.claims);
  }
  if (gang.roll.evicting) drain_idle_hosts(s, gang);
}

void drop_claims(State& s, Gang& gang) {
  for (const LoadRef load : std::exchange(gang.claims, {})) remove(s, load, Freed::kAnnounced);
  gang.claimed.clear();
}

void disturb(State& s, OwnerId owner, HostId host) {
  if (const auto hold = s.holds.find(owner); hold != s.holds.end()) {
    hold->second.disturbed = true;
    if (Unit* unit = s.find_unit(hold->second.unit)) s.replan(*unit);
  } else if (Unit* unit = s.find_unit(owner)) {
    unit->disturbed.insert(host);
    s.review(*unit);
  }
}

void note_load(State& s, LoadRef ref) {
  const Host& host = *s.fleet.find(ref.host);
  const Load& added = *std::ranges::find(host.loads, ref.id, &Load::id);
  for (const Load& load : host.loads) {
    if (load.kind != LoadKind::kReserved && load.kind != LoadKind::kClaim) continue;
    if (load.id == added.id || s.steered.contains(load.owner)) continue;
    bool displaced = false;
    if (load.kind == LoadKind::kClaim) {
      displaced =
          added.takes_host() && load.owner != added.owner && !is_at_home(s, load.owner, host.id);
    } else if (s.holds.contains(load.owner)) {
      displaced = !has_room(View(s.fleet, Horizon::kDrained).free(host), load.amount);
    } else if (load.owner != added.owner) {
      displaced = !has_room(spare_room(s, host, Horizon::kNow), load.amount) &&
                  (added.kind != LoadKind::kReserved ||
                   !has_room(spare_room(s, host, Horizon::kDrained), load.amount)) &&
                  added.amount != Resources();
    }
    // A terminating pod was there before, and a hold never yields to one.
    if (displaced && (added.kind != LoadKind::kLeaving || !s.holds.contains(load.owner))) {
      disturb(s, load.owner, host.id);
    }
  }
}

}  // namespace slicepack::engine
