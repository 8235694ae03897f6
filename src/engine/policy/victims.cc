#include "engine/policy/victims.h"

#include <algorithm>

namespace slicepack::engine {

void Victims::review(const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  if (!summary.started) return forget(group.id);
  const Duration least = rooms_.config().min_run_time;
  const auto end = lending_.end_of_loan(group);
  const Exposure now{least > Duration(0) && rooms_.due(group, summary.started_at + least),
                     end && rooms_.due(group, *end), summary.terms.interruptible == true};
  const bool is_new = !exposures_.contains(group.id);
  if (std::exchange(exposures_[group.id], now) != now && !is_new) queue_.note_new_victim();
}

bool Victims::has_had_its_time(const GangGroup& group) const {
  const Duration least = rooms_.config().min_run_time;
  return !group.summary.started || least == Duration(0) ||
         rooms_.now() >= group.summary.started_at + least;
}

bool Victims::could_evict_anyone(Contender taker, Share share) const {
  if (incomplete_.any_overdue()) return true;
  const Cache& cache = rooms_.cache;
  return rooms_.config().preemption &&
         (share == Share::kGuaranteed || outranks(taker, {cache.lowest_priority()}) ||
          (rooms_.config().preempt_others && outranks(taker, {cache.lowest_of_others()})));
}

bool Victims::could_evict_anyone(const GangGroup& taker) const {
  if (!taker.summary.may_preempt || !rooms_.config().preemption) return incomplete_.any_overdue();
  return could_evict_anyone(weakest(taker), standings_.of(taker.id).share) ||
         lending_.has_guests(taker);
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

std::optional<EvictionCause> Victims::grounds(const GangGroup& taker, OwnerId owner) const {
  const GangGroup* group = rooms_.gangs.find(owner);
  if (group == &taker) return std::nullopt;
  if (group != nullptr && incomplete_.is_overdue(group->id)) return EvictionCause::kIncomplete;
  if (!rooms_.config().preemption || !taker.summary.may_preempt) return std::nullopt;
  const Contender strong = standings_.as_taker(taker);
  if (group == nullptr) {
    const auto id = owner.as<PodId>();
    const PodRecord* single = id ? rooms_.cache.find(*id) : nullptr;
    if (single == nullptr || !outranks(strong, contender(*single))) return std::nullopt;
    return EvictionCause::kPreemption;
  }
  const Contender weak = standings_.as_holder(*group);
  const bool reclaims = may_reclaim(strong, weak) && has_had_its_time(*group);
  const bool preempts = may_displace(strong, weak) && outranks(strong, weak);
  if (lending_.is_guest(*group, taker) &&
      (reclaims || preempts || lending_.must_leave(*group, taker))) {
    return EvictionCause::kBackfill;
  }
  if (reclaims) return EvictionCause::kReclaim;
  return preempts ? std::optional(EvictionCause::kPreemption) : std::nullopt;
}

std::optional<Cost> Victims::cost_of(const GangGroup& taker, OwnerId owner) const {
  const auto cause = grounds(taker, owner);
  auto cost = cause ? cost_of(owner) : std::nullopt;
  // Guests, and gangs that lack pods, go before anyone who has the room by right.
  if (cost && cause != EvictionCause::kBackfill && cause != EvictionCause::kIncomplete) {
    const GangGroup* group = rooms_.gangs.find(owner);
    cost->worst.priority = group != nullptr ? group->summary.top_priority
                                            : rooms_.cache.find(*owner.as<PodId>())->pod.priority;
  }
  return cost;
}

std::optional<Cost> Victims::cost_of(OwnerId owner) const {
  const GangGroup* group = rooms_.gangs.find(owner);
  // Evicting it again would free nothing.
  const auto is_stuck = [](const Gang* gang) {
    return std::ranges::any_of(gang->members, &PodRecord::stuck);
  };
  if (group != nullptr && std::ranges::any_of(group->gangs, is_stuck)) return std::nullopt;
  const Pods pods = pods_of(owner);
  if (pods.empty() && group == nullptr) return std::nullopt;
  const Commit& commit = rooms_.commit;
  Cost cost;
  for (const PodRecord* record : pods) {
    if (!commit.evictor.can_evict(*record) || commit.binder.in_doubt(record->id) ||
        commit.dry_runs.is_denied(record->id)) {
      return std::nullopt;
    }
    if (record->bound()) cost += cost_of(*record);
  }
  cost.worst = {pods.empty() ? Loss::kReservation : Loss::kPod, INT32_MIN};
  return cost;
}

Cost Victims::cost_of(const PodRecord& record) const {
  const Pod& pod = record.pod;
  Cost cost{.chips = pod.requests.tpus(), .pods = 1, .longest_run = rooms_.now() - record.started};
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
