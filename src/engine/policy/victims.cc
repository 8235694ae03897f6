#include "engine/policy/victims.h"

#include <algorithm>

namespace slicepack::engine {

bool Victims::could_evict_anyone(Contender taker) const {
  const Cache& cache = rooms_.cache;
  return rooms_.config().preemption &&
         (may_displace(taker, {cache.lowest_priority()}) ||
          (rooms_.config().preempt_others && may_displace(taker, {cache.lowest_of_others()})));
}

Pods Victims::pods_of(OwnerId owner) const {
  if (const GangGroup* group = rooms_.gangs.find(owner)) {
    return group->summary.started ? remaining_pods(*group) : Pods();
  }
  const auto id = owner.as<PodId>();
  const PodRecord* single = id ? rooms_.cache.find(*id) : nullptr;
  if (single == nullptr || !single->bound()) return {};
  return {single};
}

bool Victims::may_evict(const GangGroup& preemptor, const PodRecord& record) const {
  return may_displace(weakest(preemptor), contender(record)) &&
         rooms_.commit.evictor.can_evict(record) && !rooms_.commit.binder.in_doubt(record.id) &&
         !rooms_.commit.dry_runs.is_denied(record.id);
}

std::optional<Cost> Victims::cost_of(const GangGroup& preemptor, OwnerId owner) const {
  const GangGroup* group = rooms_.gangs.find(owner);
  if (group != nullptr) {
    if (!may_displace(weakest(preemptor), strongest(*group))) return std::nullopt;
    // Evicting it again would free nothing.
    for (const Gang* gang : group->gangs) {
      if (std::ranges::any_of(gang->members, &PodRecord::stuck)) return std::nullopt;
    }
  }
  const Pods pods = pods_of(owner);
  if (pods.empty()) {
    if (group == nullptr) return std::nullopt;
    return Cost{.worst = {Loss::kReservation, group->summary.top_priority}};
  }
  Cost cost;
  for (const PodRecord* record : pods) {
    if (!may_evict(preemptor, *record)) return std::nullopt;
    if (record->bound()) cost += cost_of(*record);
  }
  return cost;
}

Cost Victims::cost_of(const PodRecord& record) const {
  const Pod& pod = record.pod;
  Cost cost{.worst = {Loss::kPod, pod.priority},
            .chips = pod.requests.tpus(),
            .pods = 1,
            .longest_run = rooms_.now() - record.started};
  for (const ScarceResource& scarce : rooms_.config().scoring.scarce) {
    if (scarce.name != kTpu) cost.chips += pod.requests.get(scarce.name);
  }
  for (const auto& [name, budget] : rooms_.cache.budgets.in(pod.ref.ns)) {
    if (budget.selector && record.footprint->matches(*budget.selector))
      cost.disruptions.add(budget);
  }
  return cost;
}

}  // namespace slicepack::engine
