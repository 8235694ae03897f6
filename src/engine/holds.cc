#include "engine/holds.h"

#include <algorithm>

namespace slicepack::engine {
namespace {

std::string lineage_of(const Unit& unit) { return unit.ns + "/" + unit.name; }

bool belongs_to(const Hold& hold, const Unit& unit) {
  return hold.unit == unit.id ||
         (hold.kind == HoldKind::kRelocation && hold.lineage == lineage_of(unit));
}

}  // namespace

void hold(State& s, Unit& unit, HoldKind kind, const Request& request, const Placement& placement) {
  const OwnerId id = s.new_id();
  Hold made{.kind = kind,
            .unit = unit.id,
            .place = *unit.place,
            .lineage = lineage_of(unit),
            .since = s.now};
  const auto add = [&](const Host* host, LoadKind load_kind, const Resources& amount) {
    made.loads.push_back(s.fleet.add_load(host->id, id, load_kind, amount));
    made.hosts.push_back(host->id);
  };
  for (size_t g = 0; g < request.gangs.size(); ++g) {
    const GangPlacement& gang = placement.gangs[g];
    for (size_t m = 0; m < gang.hosts.size(); ++m) {
      add(gang.hosts[m], LoadKind::kReserved, request.gangs[g].members[m].need->requests);
    }
    for (const Slice* slice : gang.slices) {
      for (const Host* host : slice->hosts) add(host, LoadKind::kClaim, {});
    }
  }
  std::ranges::sort(made.hosts);
  made.hosts.erase(std::unique(made.hosts.begin(), made.hosts.end()), made.hosts.end());

  if (kind != HoldKind::kRelocation) {
    if (const auto old = std::exchange(unit.hold, id)) {
      const Hold replaced = std::move(s.holds.extract(*old).mapped());
      for (const HostId host : replaced.hosts) {
        if (!std::ranges::binary_search(made.hosts, host)) s.free_up(host);
      }
      for (const LoadRef load : replaced.loads) s.fleet.remove_load(load);
    }
  }
  // Holds that this unit has passed, and whose room it has taken, must look elsewhere.
  for (auto& [other_id, other] : s.holds) {
    const auto shared = [&](HostId host) { return std::ranges::binary_search(made.hosts, host); };
    if (other.place < made.place || std::ranges::none_of(other.hosts, shared)) continue;
    other.disturbed = true;
    if (Unit* loser = s.find_unit(other.unit)) s.replan(*loser);
  }
  s.holds.emplace(id, std::move(made));
  if (kind == HoldKind::kRelocation) {
    // Time for the old pods to go, and for the controller to make new ones.
    s.alarms.set(id, s.now + s.config.assemble_timeout + std::chrono::minutes(2));
  }
}

void drop_hold(State& s, OwnerId id) {
  const Hold dropped = std::move(s.holds.extract(id).mapped());
  for (const HostId host : dropped.hosts) s.free_up(host);
  for (const LoadRef load : dropped.loads) s.fleet.remove_load(load);
  s.freed.turn_passed |= dropped.kind == HoldKind::kStarvation;
  s.alarms.cancel(id);
  if (Unit* unit = s.find_unit(dropped.unit); unit != nullptr && unit->hold == id) {
    unit->hold.reset();
  }
}

void drop_hold(State& s, Unit& unit) {
  if (unit.hold) drop_hold(s, *unit.hold);
}

void drop_holds_of(State& s, Unit& unit) {
  const bool evicting =
      std::ranges::any_of(unit.muster.active, [](const Gang* gang) { return gang->roll.evicting; });
  for (auto next = s.holds.begin(); next != s.holds.end();) {
    const auto& [id, held] = *next++;
    if (belongs_to(held, unit) && !(evicting && held.kind == HoldKind::kRelocation)) {
      drop_hold(s, OwnerId{id});
    }
  }
}

const Hold* hold_of(const State& s, const Unit& unit) {
  return unit.hold ? &s.holds.at(*unit.hold) : nullptr;
}

bool owns_hold(const State& s, const Unit& unit) {
  return std::ranges::any_of(s.holds, [&](const auto& e) { return belongs_to(e.second, unit); });
}

Owners holds_passed_by(const State& s, const Unit& unit) {
  Owners passed = holds_passed_by(s, unit.muster.top_priority);
  for (const auto& [id, held] : s.holds) {
    if (belongs_to(held, unit) ||
        (held.kind == HoldKind::kStarvation && *unit.place < held.place)) {
      passed.insert(id);
    }
  }
  return passed;
}

Owners holds_passed_by(const State& s, int32_t priority) {
  Owners passed;
  for (const auto& [id, held] : s.holds) {
    if (held.place.unstarted && priority > -held.place.minus_priority) passed.insert(id);
  }
  return passed;
}

}  // namespace slicepack::engine
