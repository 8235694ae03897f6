#include "engine/schedule/start.h"

#include <algorithm>

#include "engine/schedule/single_fit.h"
#include "engine/workloads/drafts.h"
#include "placement/diagnosis.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

// The fixed cost of a plan.
constexpr int64_t kStepsToPlan = 100;

// Null unless the group is a single pod, whose node the configured scores choose.
const PodRecord* single_pod_of(const GangGroup& group) {
  const PodRecord* lead = group.summary.active.front()->summary.lead;
  return lead->membership->workload_id.starts_with("Pod:") &&
                 lead->membership->topologies.empty() && !group.is_set &&
                 group.summary.active.front()->members.size() == 1
             ? lead
             : nullptr;
}

Found<Placement> plan_in(const Turn& turn, const Owners& passed, Scope scope = {}) {
  const Request& request = *turn.bid.within_limit;
  Budget budget = turn.fleet().budget();
  budget.spend(kStepsToPlan + request.members());
  auto placement = plan(View(turn.fleet(), Horizon::kNow, &passed, scope), request, budget);
  const PodRecord* single = single_pod_of(turn.group);
  if (!placement || single == nullptr || scope.hosts != nullptr) return placement;

  const Need& need = *request.gangs[0].members[0].need;
  const Host* best = SingleFit(turn.fleet(), *single, need, passed).find_best_host();
  if (best == nullptr) return placement;
  const std::set<HostId> there{best->id};
  auto scored =
      plan_in(turn, passed, {.hidden = scope.hidden, .hosts = &there, .barred = scope.barred});
  return scored ? scored : placement;
}

// Whether the load will be in another's way even when the terminating pods have gone.
bool is_contested(const Fleet& fleet, LoadRef ref) {
  const Host& host = *fleet.find(ref.host);
  const Load& load = fleet.load_at(ref);
  return load.takes_host() ||
         !(View(fleet, Horizon::kDrained).free(host) += load.amount).covers(load.amount);
}

bool is_in(const Placement& placement, const std::set<HostId>& room) {
  const auto is_held = [&room](const Host* host) { return room.contains(host->id); };
  return std::ranges::any_of(placement.gangs, [&](const GangPlacement& gang) {
    return std::ranges::any_of(gang.hosts, is_held) ||
           std::ranges::any_of(gang.slices, [&](const Slice* slice) {
             return std::ranges::any_of(slice->hosts, is_held);
           });
  });
}

bool is_own_hold(const Turn& turn, OwnerId owner) {
  const auto id = owner.as<HoldId>();
  const Hold* hold = id ? turn.facts.ledger.holds.find(*id) : nullptr;
  return hold != nullptr &&
         (hold->group == turn.group.id || turn.workloads.restarts.is_for(*id, turn.workload));
}

Owners own_holds(const Turn& turn) {
  Owners own = *turn.passed;
  std::erase_if(own, [&turn](OwnerId owner) { return !is_own_hold(turn, owner); });
  return own;
}

// A group that may pass a hold does not take the held room while there is as good room elsewhere.
Found<Placement> plan_around_holds(const Turn& turn, const OwnRoom& own) {
  auto placement = plan_in(turn, *turn.passed, own.anywhere());
  const auto is_undone = [&](OwnerId owner) {
    const auto id = owner.as<HoldId>();
    const Hold* hold = id ? turn.facts.ledger.holds.find(*id) : nullptr;
    return !is_own_hold(turn, owner) && (hold == nullptr || is_in(*placement, hold->hosts));
  };
  if (!placement || std::ranges::none_of(*turn.passed, is_undone)) return placement;
  auto elsewhere = plan_in(turn, own_holds(turn), own.anywhere());
  return elsewhere && elsewhere->option == placement->option ? elsewhere : placement;
}

// A booked gang leaves alone what another booking counts on, while there is as good room elsewhere.
Found<Placement> plan_around_bookings(const Turn& turn, const OwnRoom& own) {
  auto placement = plan_around_holds(turn, own);
  if (!placement || turn.booking == nullptr || !is_in(*placement, turn.booking->rival_hosts))
    return placement;
  auto elsewhere =
      plan_in(turn, *turn.passed, {.hidden = &own.hidden, .barred = &turn.booking->rival_hosts});
  return elsewhere && is_as_good_a_fit(*elsewhere, *placement) ? elsewhere : placement;
}

// Room that nobody keeps, on hosts that the group would rather have. A group that returns to its
// own room leaves that room only if it is restarting and the risk is serious.
std::optional<Placement> plan_around_hazards(const Turn& turn, const OwnRoom& own,
                                             const Placement& placement, bool returns) {
  const HostPreference preference(turn.hazards, turn.group);
  if (returns && !(turn.workloads.restarts.is_returning(turn.workload) &&
                   preference.risk_of(placement).is_serious()))
    return std::nullopt;
  // A restart comes before every waiter of its tier, so it may also have what those waiters hold.
  // Any group may choose within a hold whose room it takes anyway.
  Owners passed = own_holds(turn);
  for (const auto& [id, hold] : turn.facts.ledger.holds.all()) {
    if (hold.kind == HoldKind::kWait && turn.passed->contains(id) &&
        (returns || is_in(placement, hold.hosts)))
      passed.insert(id);
  }
  return preference.better_than(placement, [&](Scope scope) -> std::optional<Placement> {
    scope.hidden = &own.hidden;
    auto found = plan_in(turn, passed, scope);
    return found ? std::optional(std::move(*found)) : std::nullopt;
  });
}

std::expected<Verdict, Reason> granting(const Turn& turn, Placement placement) {
  if (turn.self.team != nullptr) {
    const ChipCounts charge = charge_for(turn.facts.cache, *turn.bid.within_limit, placement);
    if (auto limit = turn.quota.over_limit_now(turn.group.id, charge))
      return std::unexpected(std::move(*limit));
    // The group's turn as a borrower comes later, and gives the reason.
    if (!is_within_tier(turn, charge)) return std::unexpected(why::AwaitsQuantum());
  }
  Verdict verdict{.grants = std::vector<Grant>()};
  std::vector<Draft> drafts = drafts_of(turn.facts, turn.group);
  for (size_t g = 0; g < drafts.size(); ++g)
    verdict.grants->emplace_back(std::move(drafts[g]), std::move(placement.gangs[g]),
                                 placement.option);
  return verdict;
}

}  // namespace

OwnRoom::OwnRoom(const Turn& turn) {
  for (const LoadRef load : turn.facts.ledger.holds.vacated_by(turn.group.id).loads)
    add(turn.fleet(), load);
  for (const OwnerId owner : *turn.passed) {
    const auto id = owner.as<HoldId>();
    const Hold* hold = id ? turn.facts.ledger.holds.find(*id) : nullptr;
    if (hold == nullptr || !((hold->group == turn.group.id && hold->kind == HoldKind::kCleared) ||
                             turn.workloads.restarts.is_for(*id, turn.workload)))
      continue;
    hosts.insert_range(hold->hosts);
    for (const Room::Spot& spot : hold->room.spots) amounts[spot.host] += spot.amount;
  }
}

const Resources& OwnRoom::add(const Fleet& fleet, LoadRef load) {
  hosts.insert(load.host);
  hidden.insert(load.id);
  const Resources& amount = fleet.load_at(load).amount;
  amounts[load.host] += amount;
  return amount;
}

void OwnRoom::pass_waiters(const Turn& turn) {
  if (hosts.empty()) return;
  const bool has_it = turn.group.summary.started || !hidden.empty();
  const bool returns = turn.workloads.restarts.is_returning(turn.workload);
  const Hold* own = turn.facts.ledger.holds.of(turn.group.id);
  for (const auto& [id, hold] : turn.facts.ledger.holds.all()) {
    if (hold.kind > HoldKind::kCleared || turn.passed->contains(id)) continue;
    const bool is_higher = may_take(turn.quota.contender_of(id), turn.self);
    // A reservation yields only to a higher tier that has cleared the room.
    const bool keeps_it = has_it || (own != nullptr && own->was_reserved &&
                                     !(is_higher && hold.kind == HoldKind::kCleared));
    if (hold.kind == HoldKind::kCleared && !keeps_it) continue;
    // A hold that was there first, and counts on the same victims, is not in the way. Nor is the
    // hold of a higher tier that cannot start yet, or the victims would have gone in vain.
    const bool waits_for_it =
        own != nullptr &&
        ((own->kind == HoldKind::kCleared && turn.workload.history.awaits_victims) ||
         (!is_higher && std::ranges::contains(hold.waits_for, OwnerId(own->id))));
    for (const LoadRef load : hold.loads) {
      if (hosts.contains(load.host) && (keeps_it || (returns && !is_higher) ||
                                        (waits_for_it && is_contested(turn.fleet(), load))))
        hidden.insert(load.id);
    }
  }
}

bool is_within_tier(const Turn& turn, const ChipCounts& charge) {
  if (!turn.self.tier.guaranteed || turn.group.summary.started) return true;
  return turn.self.tier.booked ? turn.quota.fits_booking(turn.group.id, charge)
                               : turn.quota.fits_guarantee(turn.group, charge);
}

std::expected<Verdict, Reason> start_in_free_room(const Turn& turn) {
  if (!turn.bid.within_limit) return std::unexpected(*turn.bid.limit);
  OwnRoom own(turn);
  own.pass_waiters(turn);
  Found<Placement> placement = std::unexpected(Miss::kNoFit);
  if (!own.hosts.empty() && !wants_only_slices(*turn.bid.within_limit))
    placement = plan_in(turn, *turn.passed, own.as_before());
  if (!own.hosts.empty() && !placement) placement = plan_in(turn, *turn.passed, own.only_here());
  bool returns = placement.has_value();
  if (!placement || placement->option > 0) {
    auto elsewhere = plan_around_bookings(turn, own);
    returns = returns && (!elsewhere || elsewhere->option >= placement->option);
    if (!returns) placement = std::move(elsewhere);
  }
  if (auto safer = placement ? plan_around_hazards(turn, own, *placement, returns) : std::nullopt) {
    const bool partly_returns = returns && is_in(*safer, own.hosts);
    if (auto verdict = granting(turn, std::move(*safer))) {
      verdict->returns = partly_returns;
      return verdict;
    }
  }
  if (placement) {
    auto verdict = granting(turn, std::move(*placement));
    if (verdict) verdict->returns = returns;
    return verdict;
  }
  Reason reason = diagnose(View(turn.fleet(), Horizon::kNow, turn.passed, own.anywhere()),
                           *turn.bid.within_limit, placement.error());
  if (turn.bid.limit && is_infeasible(reason)) reason = *turn.bid.limit;
  return std::unexpected(std::move(reason));
}

std::optional<Verdict> start_as_guest(const Turn& turn) {
  if (turn.lent.empty() || !turn.bid.within_limit) return std::nullopt;
  Owners passed = *turn.passed;
  passed.insert(turn.lent.begin(), turn.lent.end());
  const auto placement = plan_in(turn, passed);
  if (!placement) return std::nullopt;
  // To everyone else a guest counts on top of the hold, so it could crowd out a preemptor that has
  // cleared the rest of the host.
  for (const auto& [id, hold] : turn.facts.ledger.holds.all()) {
    if (hold.kind == HoldKind::kCleared && !passed.contains(id) && is_in(*placement, hold.hosts))
      return std::nullopt;
  }
  auto verdict = granting(turn, *placement);
  if (!verdict) return std::nullopt;
  for (const HoldId id : turn.lent) {
    if (is_in(*placement, turn.facts.ledger.holds.find(id)->hosts)) verdict->lenders.push_back(id);
  }
  return std::move(*verdict);
}

}  // namespace slicepack::engine
