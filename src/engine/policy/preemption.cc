#include "engine/policy/preemption.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace slicepack::engine {

bool is_vetted(const GangGroup& group) {
  // Members tend to be vetted in order, so the last is the quickest to rule it out.
  return std::ranges::all_of(group.summary.active | std::views::reverse, [](const Gang* gang) {
    return std::ranges::all_of(gang->summary.unbound | std::views::reverse,
                               [](const PodRecord* record) { return record->vetting().passed; });
  });
}

bool Preemption::could_evict_anyone(Contender taker) const {
  return rooms_.config().preemption && may_displace(taker, {rooms_.cache.lowest_priority()});
}

bool Preemption::may_preempt(const Shortfall& shortfall) const {
  const GangGroup& group = shortfall.group;
  if (!group.summary.may_preempt || !could_evict_anyone(weakest(group))) return false;
  if (awaits_pins(group)) return false;
  const Backoff& backoff = backoffs_.of(group.id);
  return (!backoff.evicted_in_vain || rooms_.due(group, backoff.trusted_at)) &&
         shortfall.could_start;
}

// Pods on a dead node may never finish terminating.
bool Preemption::victims_drain(GroupId group) const {
  return std::ranges::any_of(victims_.get(group), [&](const std::string& uid) {
    const PodRecord* record = rooms_.cache.find(uid);
    if (record == nullptr || !record->bound() || record->pod.phase != PodPhase::kActive) {
      return false;
    }
    // An eviction that ended with our term, before any mark was written, left its victims running.
    if (record->live() && !record->evicting) return false;
    const Host& host = *rooms_.fleet().find(record->node());
    return host.present && host.node.ready;
  });
}

Pods Preemption::pods_of(OwnerId owner) const {
  if (const GangGroup* group = rooms_.gangs.find(owner)) return running_pods(*group);
  const auto id = owner.as<PodId>();
  const PodRecord* single = id ? rooms_.cache.find(*id) : nullptr;
  if (single == nullptr || !single->ours || !single->bound()) return {};
  return {single};
}

int Preemption::budget_violations(const Pods& pods) const {
  int violations = 0;
  for (const auto& [name, budget] : rooms_.cache.budgets.in(pods.front()->pod.ref.ns)) {
    if (!budget.selector) continue;
    const auto covered = std::ranges::count_if(pods, [&](const PodRecord* record) {
      return record->footprint->matches(*budget.selector);
    });
    violations += std::max(0, static_cast<int>(covered) - std::max(budget.disruptions_allowed, 0));
  }
  return violations;
}

std::optional<Cost> Preemption::cost_of(const GangGroup& preemptor, OwnerId owner) const {
  const GangGroup* group = rooms_.gangs.find(owner);
  if (group != nullptr && !may_displace(weakest(preemptor), strongest(*group))) return std::nullopt;
  const Pods pods = pods_of(owner);
  if (pods.empty()) {
    if (group == nullptr) return std::nullopt;
    return Cost{.worst = {Loss::kReservation, group->summary.top_priority}};
  }
  Cost cost{.budget_violations = budget_violations(pods)};
  for (const PodRecord* record : pods) {
    const Pod& pod = record->pod;
    if (!may_displace(weakest(preemptor), contender(*record)) || pod.permanent ||
        rooms_.commit.binder.in_doubt(record->id)) {
      return std::nullopt;
    }
    Cost one{.worst = {Loss::kPod, pod.priority},
             .chips = pod.requests.tpus(),
             .pods = 1,
             .longest_run = rooms_.now() - pod.created};
    for (const ScarceResource& scarce : rooms_.config().scoring.scarce) {
      if (scarce.name != kTpu) one.chips += pod.requests.get(scarce.name);
    }
    cost += one;
  }
  return cost;
}

void Preemption::displace(const GangGroup& preemptor, const std::vector<OwnerId>& victims) {
  const std::string message = fmt::format("Preempted by gang {}/{} (priority {})", preemptor.ns,
                                          preemptor.name, preemptor.summary.least_priority);
  std::vector<std::string> evicted;
  for (const OwnerId victim : victims) {
    const Pods pods = pods_of(victim);
    for (const PodRecord* record : pods) evicted.push_back(record->pod.ref.uid);
    rooms_.commit.evictor.evict(pods, EvictionCause::kPreemption, message);
    if (const auto loser = victim.as<GroupId>()) {
      rooms_.ledger.reservations.release_all(*loser);
      rooms_.context.agenda.review(*loser);
    }
  }
  if (evicted.empty()) return;
  rooms_.context.publish(Preempting{&preemptor, evicted.size()});
  victims_[preemptor.id] = std::move(evicted);
}

bool Preemption::make_room(const Shortfall& shortfall, bool& hopeless) {
  const GangGroup& group = shortfall.group;
  const Hold* held = holds_.of(group.id);
  const bool holding = held != nullptr && held->kind == HoldKind::kPreemption;
  std::optional<Clearing> clearing;
  if (may_preempt(shortfall) && (holding || !hopeless)) {
    if (holding && !held->disturbed && (held->since == rooms_.now() || victims_drain(group.id))) {
      return true;
    }
    clearing = find_clearing(rooms_.fleet(), shortfall.request, shortfall.passed,
                             [&](OwnerId owner) { return cost_of(group, owner); });
    hopeless = !clearing;
  }
  const auto has_pods = [&](OwnerId victim) { return !pods_of(victim).empty(); };
  if (!clearing || (std::ranges::any_of(clearing->victims, has_pods) &&
                    (!is_vetted(group) || group.in_doubt() || victims_drain(group.id)))) {
    if (holding) holds_.drop(group.id);
    return false;
  }
  holds_.take(group, HoldKind::kPreemption, shortfall.request, clearing->placement);
  displace(group, clearing->victims);
  return true;
}

}  // namespace slicepack::engine
