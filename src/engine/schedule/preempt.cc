#include "engine/schedule/preempt.h"

#include <algorithm>
#include <tuple>

#include "engine/schedule/drain_time.h"
#include "engine/schedule/move.h"
#include "engine/schedule/passed_room.h"
#include "engine/schedule/preemption.h"
#include "engine/schedule/start.h"
#include "engine/workloads/drafts.h"

namespace slicepack::engine {
namespace {

// With nowhere else to go, a preemptor keeps its room for a while. The victims' replacements would
// take it, only to be evicted again once the straggler has gone.
std::optional<Verdict> wait_for_straggler(const Turn& turn) {
  return turn.awaits_straggler ? std::optional(Verdict{.hold = *turn.held}) : std::nullopt;
}

// A booked gang does not wait for pods that are slow to end, if an eviction lets it start sooner.
std::optional<VictimSet> sooner_than(const VictimSet& slow, const Turn& turn, Scope scope,
                                     const auto& find) {
  const Facts& facts = turn.facts;
  const Time soon = std::max(facts.now(), turn.booking->start) + kShortDrain + kClockSkew;
  Time free_at = drained_at(facts, slow.placement);
  std::optional<VictimSet> soonest;
  std::set<HostId> barred;
  scope.barred = &barred;
  for (std::optional<VictimSet> last = slow; last && drained_at(facts, last->placement) > soon;) {
    const size_t known = barred.size();
    for (const Host* host : hosts_of(last->placement)) {
      if (drained_at(facts, *host) > soon) barred.insert(host->id);
    }
    if (barred.size() == known) break;
    const Preemption elsewhere(turn, scope);
    last = find(elsewhere);
    if (!last) break;
    const Time at = std::max(drained_at(facts, last->placement),
                             facts.now() + elsewhere.cost_of(last->victims).grace);
    if (at + kShortDrain < free_at) std::tie(free_at, soonest) = std::pair(at, last);
  }
  return soonest;
}

// A group that must evict in any case prefers victims outside the room that a waiter holds, unless
// they are of a higher tier or break more disruption budgets.
std::optional<VictimSet> outside_holds(const VictimSet& inside, const Turn& turn, Scope scope,
                                       const auto& find) {
  if (inside.victims.empty()) return std::nullopt;
  const PassedRoom passed(turn, inside.placement);
  if (!passed.is_taken()) return std::nullopt;
  scope.barred = &passed.hosts;
  const Preemption elsewhere(turn, scope);
  std::optional<VictimSet> other = find(elsewhere);
  if (!other || !is_as_good_a_fit(other->placement, inside.placement)) return std::nullopt;
  const Cost cost = elsewhere.cost_of(inside.victims);
  const Cost others = elsewhere.cost_of(other->victims);
  const bool is_worth_it = others.disruptions <= cost.disruptions && others.worst <= cost.worst &&
                           (others.chips <= cost.chips || others.chips < passed.chips);
  return is_worth_it ? other : std::nullopt;
}

// Prefers safer hosts, unless their victims are of a higher tier or break more disruption budgets.
// Safer hosts are worth evicting more chips only if the risk is serious.
std::optional<VictimSet> safest(const Turn& turn, const HostPreference& preference, Scope scope,
                                const auto& find) {
  const Preemption anywhere(turn, scope);
  std::optional<VictimSet> best = find(anywhere);
  if (best && turn.booking != nullptr) {
    // A booking evicts on its own slices if it can. They were chosen with the risks in mind.
    Scope chosen = scope;
    chosen.barred = &turn.booking->other_hosts;
    auto booked = best->victims.empty() ? std::nullopt : find(Preemption(turn, chosen));
    if (auto sooner = sooner_than(booked.value_or(*best), turn, scope, find)) return sooner;
    if (booked) return booked;
  } else if (auto other = best ? outside_holds(*best, turn, scope, find) : std::nullopt) {
    if (preference.risk_of(other->placement) <= preference.risk_of(best->placement))
      best = std::move(other);
  }
  if (!best || preference.risk_of(best->placement) == HostPreference::Risk()) return best;
  const Cost cost = anywhere.cost_of(best->victims);
  const Placement first = best->placement;
  std::ignore = preference.safer_than(first, [&](Scope safer) -> std::optional<Placement> {
    safer.hidden = scope.hidden;
    std::optional<VictimSet> other = find(Preemption(turn, safer));
    if (!other || !is_as_good_a_fit(other->placement, first)) return std::nullopt;
    const Cost others = anywhere.cost_of(other->victims);
    if (others.disruptions > cost.disruptions || others.worst > cost.worst ||
        (others.chips > cost.chips && !preference.risk_of(first).is_serious()))
      return std::nullopt;
    best = std::move(other);
    return best->placement;
  });
  return best;
}

// Room that has been cleared is given up only for room that is strictly cheaper.
std::optional<VictimSet> cheapest(const Turn& turn, Scope scope, const auto& find) {
  const HostPreference preference(turn.hazards, turn.group);
  if (turn.held == nullptr || turn.held->kind != HoldKind::kCleared)
    return safest(turn, preference, scope, find);
  // The same hosts may allow another arrangement, and two arrangements could alternate for ever.
  if (turn.held->slices.empty()) {
    std::map<HostId, Resources> spots;
    for (const Room::Spot& spot : turn.held->room.spots) spots[spot.host] += spot.amount;
    auto as_before = find(Preemption(turn, {scope.hidden, &turn.held->hosts, &spots}));
    if (as_before && as_before->victims.empty()) return as_before;
  }
  std::optional<VictimSet> here = find(Preemption(turn, {scope.hidden, &turn.held->hosts}));
  if (here && here->victims.empty()) return here;
  std::optional<VictimSet> other = safest(turn, preference, scope, find);
  const Preemption anywhere(turn, scope);
  const bool moves =
      !here || (other && (other->victims.empty() ||
                          anywhere.cost_of(other->victims) < anywhere.cost_of(here->victims)));
  return moves ? other : here;
}

}  // namespace

std::optional<Verdict> clear_room(const Turn& turn) {
  std::optional<Verdict> verdict;
  if (turn.may_clear) {
    OwnRoom own(turn);
    own.pass_waiters(turn);
    const Preemption preemption(turn, own.anywhere());
    const Bid& bid = turn.bid;
    auto victim_set = cheapest(turn, own.anywhere(), [&bid](const Preemption& search) {
      auto found = bid.within_limit ? search.within_limit(*bid.within_limit) : std::nullopt;
      return !found && bid.limit ? search.for_quota() : found;
    });
    std::optional<Clearance> clearance;
    if (victim_set) {
      std::vector<Victim> victims = preemption.victims_of(*victim_set);
      clearance = {std::move(victim_set->placement), std::move(victims)};
    } else if (turn.may_move && bid.within_limit) {
      clearance = plan_moves(turn, *bid.within_limit);
    }
    if (clearance) {
      verdict = preemption.verdict_on(*bid.request, drafts_of(turn.facts, turn.group),
                                      clearance->placement, std::move(clearance->victims));
    }
  }
  return verdict ? verdict : wait_for_straggler(turn);
}

std::optional<Verdict> clear_room(const Turn& turn, const Request& request,
                                  std::span<const Draft> drafts, Scope scope) {
  const Preemption preemption(turn, scope);
  const auto find = [&request](const Preemption& search) { return search.within_limit(request); };
  const auto victim_set = turn.may_clear ? cheapest(turn, scope, find) : std::nullopt;
  auto verdict = victim_set ? preemption.verdict_on(request, drafts, victim_set->placement,
                                                    preemption.victims_of(*victim_set))
                            : std::nullopt;
  return verdict ? verdict : wait_for_straggler(turn);
}

}  // namespace slicepack::engine
