#include "engine/preemption.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/announcer.h"
#include "engine/binder.h"
#include "engine/evictor.h"
#include "engine/holds.h"
#include "engine/reservations.h"
#include "model/text.h"
#include "placement/victims.h"

namespace slicepack::engine {
namespace {

bool may_preempt(State& s, const Unit& unit, const Request& request) {
  const Muster& muster = unit.muster;
  if (!s.config.preemption || !muster.may_preempt) return false;
  if (s.priorities.begin()->first >= muster.least_priority) return false;
  if (unit.setbacks.evicted_in_vain && !s.due(unit.id, unit.setbacks.trusted_at)) return false;
  if (muster.started) {
    return std::ranges::any_of(muster.active,
                               [](const Gang* gang) { return !gang->roll.unbound.empty(); });
  }
  return !muster.together ||
         (!muster.incomplete && std::cmp_less_equal(request.members(), s.config.barrier_capacity));
}

// Pods on a dead node may never finish terminating.
bool victims_drain(State& s, const Unit& unit) {
  return std::ranges::any_of(unit.victims, [&](const std::string& uid) {
    const PodRecord* record = s.find_pod(uid);
    // An eviction that ended with our term, before any mark was written, left its victims running.
    if (record == nullptr || !record->load || (record->live() && !record->doomed)) return false;
    const Host& host = *s.fleet.find(record->load->host);
    return host.present && host.node.ready;
  });
}

std::vector<PodRecord*> pods_of(State& s, OwnerId owner) {
  if (const Unit* unit = s.find_unit(owner)) return bound_pods(*unit);
  PodRecord* single = s.find_pod(owner);
  if (single == nullptr || !single->ours || !single->bound()) return {};
  return {single};
}

int budget_violations(const State& s, const std::vector<PodRecord*>& pods) {
  const auto budgets = s.budgets.find(pods.front()->pod.ref.ns);
  if (budgets == s.budgets.end()) return 0;
  int violations = 0;
  for (const auto& [name, budget] : budgets->second) {
    if (!budget.selector) continue;
    const auto covered = std::ranges::count_if(pods, [&](const PodRecord* record) {
      return matches(*budget.selector, record->pod.labels);
    });
    violations += std::max(0, static_cast<int>(covered) - std::max(budget.disruptions_allowed, 0));
  }
  return violations;
}

std::optional<Cost> cost_of(State& s, const Unit& preemptor, OwnerId owner) {
  const int32_t limit = preemptor.muster.least_priority;
  const Unit* unit = s.find_unit(owner);
  if (unit != nullptr && unit->muster.top_priority >= limit) return std::nullopt;
  const std::vector<PodRecord*> pods = pods_of(s, owner);
  if (pods.empty()) {
    // A reservation that has not started costs less than any pod.
    if (unit == nullptr) return std::nullopt;
    return Cost{.top_priority = int64_t{unit->muster.top_priority} - (int64_t{1} << 33)};
  }
  Cost cost{.budget_violations = budget_violations(s, pods)};
  for (const PodRecord* record : pods) {
    const Pod& pod = record->pod;
    const bool being_bound = record->pending && record->pending->binding != Binding::kDone;
    if (pod.priority >= limit || pod.permanent || being_bound) return std::nullopt;
    Cost one{.top_priority = pod.priority, .pods = 1, .longest_run = s.now - pod.created};
    for (const ScarceResource& scarce : s.config.scoring.scarce) {
      if (scarce.name != kTpu) one.chips += pod.requests.get(scarce.name);
    }
    one.chips += pod.requests.tpus();
    cost += one;
  }
  return cost;
}

void strike_down(State& s, Unit& unit, const std::vector<OwnerId>& victims) {
  const std::string message = fmt::format("Preempted by gang {}/{} (priority {})", unit.ns,
                                          unit.name, unit.muster.least_priority);
  std::vector<std::string> evicted;
  for (const OwnerId victim : victims) {
    const std::vector<PodRecord*> pods = pods_of(s, victim);
    for (const PodRecord* record : pods) evicted.push_back(record->pod.ref.uid);
    evict(s, pods, EvictionCause::kPreemption, message);
    if (Unit* loser = s.find_unit(victim)) {
      release_all(s, *loser);
      s.review(*loser);
    }
  }
  if (evicted.empty()) return;
  announce(s, unit, "Preempting",
           fmt::format("Evicting {} of lower priority to make room",
                       count_of(std::ssize(evicted), "pod")));
  unit.victims = std::move(evicted);
}

}  // namespace

bool all_seen(const Unit& unit) {
  // Calls tend to come in order, so the last member is the quickest to rule it out.
  return std::ranges::all_of(unit.muster.active | std::views::reverse, [](const Gang* gang) {
    return std::ranges::all_of(gang->roll.unbound | std::views::reverse,
                               [](const PodRecord* record) { return record->pending->seen; });
  });
}

bool preempt_for(State& s, Unit& unit, const Request& request, const Owners& passed,
                 bool& hopeless) {
  const Hold* held = hold_of(s, unit);
  const bool holding = held != nullptr && held->kind == HoldKind::kPreemption;
  std::optional<Clearing> clearing;
  if (may_preempt(s, unit, request) && (holding || !hopeless)) {
    // A hold moves once in a moment, or it could chase those that it displaces from pool to pool.
    if (holding && !held->disturbed && (held->since == s.now || victims_drain(s, unit)))
      return true;
    clearing = find_clearing(s.fleet, request, passed,
                             [&](OwnerId owner) { return cost_of(s, unit, owner); });
    hopeless = !clearing;
  }
  const auto has_pods = [&](OwnerId victim) { return !pods_of(s, victim).empty(); };
  if (!clearing || (std::ranges::any_of(clearing->victims, has_pods) &&
                    (!all_seen(unit) || victims_drain(s, unit) ||
                     std::ranges::any_of(unit.muster.active, in_doubt)))) {
    if (holding) drop_hold(s, unit);
    return false;
  }
  hold(s, unit, HoldKind::kPreemption, request, clearing->placement);
  strike_down(s, unit, clearing->victims);
  return true;
}

}  // namespace slicepack::engine
