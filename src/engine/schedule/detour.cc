#include "engine/schedule/detour.h"

#include <algorithm>

#include "engine/schedule/passed_room.h"
#include "engine/schedule/preemption.h"
#include "engine/schedule/start.h"
#include "engine/workloads/drafts.h"

namespace slicepack::engine {
namespace {

bool may_detour(const Turn& turn) {
  const state::History& history = turn.workload.history;
  const bool has_cleared = turn.held != nullptr && turn.held->kind == HoldKind::kCleared;
  const bool has_failed = history.failed_evictions > 0 || !history.stragglers.empty() ||
                          turn.workload.refused_plans > 0;
  return turn.self.tier.entitlement() == Entitlement::kGuaranteed &&
         turn.detour != DetourStage::kOver && !has_failed && (has_cleared || !turn.gated) &&
         (turn.may_clear || (turn.is_assembling && turn.may_preempt()));
}

// A detour costs nobody the room that is kept for a restart, or that a preemptor has cleared.
Owners passed_on_detour(const Turn& turn) {
  Owners passed = *turn.passed;
  for (const auto& [id, hold] : turn.facts.ledger.holds.all()) {
    if (hold.kind != HoldKind::kWait && hold.group != turn.group.id) passed.erase(id);
  }
  return passed;
}

}  // namespace

std::optional<Verdict> detour_from(const Turn& turn, const Verdict& start) {
  if (start.returns || !may_detour(turn)) return std::nullopt;
  Placement free{.option = start.grants->front().option};
  for (const Grant& grant : *start.grants) free.gangs.push_back(grant.placement);
  const PassedRoom held(turn, free);
  if (!held.is_taken()) return std::nullopt;
  const bool may_evict =
      turn.detour != DetourStage::kDraining && !turn.workload.history.awaits_victims;
  // The gang cannot be bound before all its members have come and been tried, so it chooses then.
  auto not_yet = may_evict ? std::optional(Verdict{.detours = true}) : std::nullopt;
  if (turn.is_assembling) return not_yet;

  const Owners passed = passed_on_detour(turn);
  Turn limited = turn;
  limited.passed = &passed;
  limited.victim_limit = {held.highest, kShortDrain};
  OwnRoom own(limited);
  own.pass_waiters(limited);
  const Request& request = *turn.bid.within_limit;
  const Preemption elsewhere(limited, {.hidden = &own.hidden, .barred = &held.hosts});
  std::optional<VictimSet> victim_set;
  if (!own.hosts.empty()) victim_set = Preemption(limited, own.only_here()).within_limit(request);
  if (!victim_set && may_evict) victim_set = elsewhere.within_limit(request);
  if (!victim_set || (!victim_set->victims.empty() && !may_evict)) return std::nullopt;

  const HostPreference preference(turn.hazards, turn.group);
  const Cost cost = elsewhere.cost_of(victim_set->victims);
  const bool is_worth_it = cost.disruptions == Disruptions() && cost.chips < held.chips &&
                           drained_at(turn.facts, victim_set->placement) <=
                               turn.facts.now() + kShortDrain + kClockSkew &&
                           is_as_good_a_fit(victim_set->placement, free) &&
                           preference.risk_of(victim_set->placement) <= preference.risk_of(free);
  if (!is_worth_it) return std::nullopt;
  if (!turn.is_vetted && !victim_set->victims.empty()) return not_yet;
  auto verdict = elsewhere.verdict_on(*turn.bid.request, drafts_of(turn.facts, turn.group),
                                      victim_set->placement, elsewhere.victims_of(*victim_set));
  if (verdict) verdict->detours = true;
  return verdict;
}

}  // namespace slicepack::engine
