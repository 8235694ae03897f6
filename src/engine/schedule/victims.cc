#include "engine/schedule/victims.h"

#include <algorithm>
#include "workload/workload_owner.h"

namespace slicepack::engine {
namespace {

// Null for a group or a hold.
const PodRecord* single_of(const Facts& facts, OwnerId owner) {
  const auto id = owner.as<PodId>();
  return id ? facts.cache.find(*id) : nullptr;
}

bool has_chips(const Facts& facts, OwnerId owner) {
  if (const PodRecord* single = single_of(facts, owner)) return single->has_chips;
  const GangGroup* group = facts.gangs.find(owner);
  // A JobSet with several parts has a gang with chips, though that may be yet to come.
  return group == nullptr || group->summary.priorities.lowest_with_chips || group->summary.layout ||
         std::ranges::any_of(group->summary.active, [](const Gang* g) { return is_tpu_gang(*g); });
}

std::optional<Time> end_of_loan(const state::Seniority& guest) {
  if (!guest.loan || !guest.loan->max_runtime || !guest.started_at) return std::nullopt;
  return *guest.started_at + *guest.loan->max_runtime;
}

// A later workload of the holder's name has no guests until it starves too.
bool is_own_guest(const Turn& turn, const state::Seniority& guest) {
  return turn.starves && is_guest_of(guest, turn.group);
}

bool must_leave(const Turn& turn, const state::Seniority& guest) {
  return guest.loan->interruptible || turn.facts.now() >= end_of_loan(guest).value_or(Time::max());
}

std::optional<EvictionCause> grounds_against_hold(const Turn& turn, HoldId id) {
  const auto restart = turn.workloads.restarts.all().find(id);
  if (restart == turn.workloads.restarts.all().end()) return std::nullopt;
  const Contender holder = turn.quota.contender_of(id);
  if (may_take(turn.self, holder)) return EvictionCause::kPreemption;
  if (is_shielded(holder, turn.self)) return std::nullopt;
  const state::Seniority& guest = restart->second.seniority;
  if (is_own_guest(turn, guest) && must_leave(turn, guest)) return EvictionCause::kBackfill;
  return std::nullopt;
}

// Stopped groups could each keep what another lacks, for ever. So the later group in the order
// gives way, unless it has found room of its own.
bool gives_way(const Turn& turn, const GangGroup& other) {
  const auto may_leave = [&turn](const Gang* gang) { return may_relocate(turn.facts, *gang); };
  if (!turn.breaks_deadlock || !turn.workloads.damage.stopped().contains(other.id) ||
      turn.facts.ledger.holds.of(other.id) != nullptr ||
      !std::ranges::all_of(other.summary.active, may_leave))
    return false;
  const auto rank_of = [&turn](GroupId id) {
    const Workload& workload = turn.workloads.of(id);
    return Rank{.tier = turn.quota.contender_of(id).tier,
                .place = workload.seniority().place,
                .key = workload.key};
  };
  return rank_of(turn.group.id) < rank_of(other.id);
}

bool are_one_workload(const GangGroup& one, const GangGroup& other) {
  return one.summary.workload_key == other.summary.workload_key ||
         owner_key_of(one) == owner_key_of(other);
}

// Whether the waiter could take over a booked teammate's place: the waiter is booked too, or all
// its chips fit in what the teammate frees.
bool could_succeed(const Turn& turn, const GangGroup& booked) {
  if (turn.group.is_extra || turn.group.topology() != booked.topology()) return false;
  if (turn.self.tier.booked) return true;
  ChipCounts wish;
  wish.add_wishes(turn.facts.cache, *turn.bid.request);
  if (turn.group.summary.started) wish = turn.quota.chips_of(turn.group.id);
  const ChipCounts& freed = turn.quota.chips_of(booked.id);
  return std::ranges::any_of(wish.all(), [&](const auto& chips) {
    return wish.of(chips.name()) <= freed.of(chips.name());
  });
}

// A workload gains nothing by evicting its own gangs, and chips are not left idle for a CPU pod.
bool may_end_overrun(const Turn& turn, const GangGroup& other, Contender holder) {
  const Tier own = turn.self.tier;
  const bool is_entitled = holder.team == turn.self.team
                               ? own.priority >= holder.tier.priority
                               : !holder.tier.guaranteed && own == holder.tier;
  return is_entitled && !are_one_workload(turn.group, other) &&
         has_chips(turn.facts, turn.group.id) &&
         is_past_max_runtime(turn.facts, turn.quota, turn.workloads.of(other.id)) &&
         (!holder.tier.booked || could_succeed(turn, other));
}

Cost cost_of_pod(const Facts& facts, const PodRecord& record) {
  const Pod& pod = record.pod;
  Cost cost{.chips = pod.requests.tpus(),
            .pods = 1,
            .grace = std::min(pod.grace_period, facts.config().max_grace_period),
            .longest_run = facts.now() - record.started};
  for (const ScarceResource& scarce : facts.config().scoring.scarce) {
    if (scarce.name != kTpu) cost.chips += pod.requests.get(scarce.name);
  }
  for (const auto& [name, budget] : facts.cache.budgets.in(pod.ref.ns)) {
    if (budget.selector && record.footprint->matches(*budget.selector))
      cost.disruptions.add(budget);
  }
  return cost;
}

}  // namespace

Lot lot_of(const Facts& facts, OwnerId owner) {
  if (const GangGroup* group = facts.gangs.find(owner)) return {key_of(group->key)};
  if (const PodRecord* single = single_of(facts, owner)) return {key_of(single->pod.ref.uid)};
  const auto id = owner.as<HoldId>();
  const Hold* hold = id ? facts.ledger.holds.find(*id) : nullptr;
  return {hold != nullptr ? key_of(hold->name) : 0};
}

bool is_guest_of(const state::Seniority& guest, const GangGroup& holder) {
  return guest.loan &&
         std::ranges::contains(guest.loan->lenders, key_of(holder.summary.workload_key));
}

state::Key owner_key_of(const GangGroup& group) {
  const auto& gangs = group.summary.active;
  const auto owner = gangs.empty() ? std::nullopt : owner_of(gangs.front()->summary.first->pod);
  return key_of(owner ? owner->path() : group.summary.workload_key);
}

std::optional<Time> end_of_max_runtime(const Quota& quota, const Workload& workload) {
  const GangGroup& group = *workload.group;
  const Team* team = group.summary.started ? quota.team_of(group.ns) : nullptr;
  if (team == nullptr || !team->max_runtime || !group.summary.priorities.lowest_with_chips)
    return std::nullopt;
  return workload.seniority().started_at.transform(
      [team](Time start) { return start + *team->max_runtime; });
}

bool is_past_max_runtime(const Facts& facts, const Quota& quota, const Workload& workload) {
  const auto end = end_of_max_runtime(quota, workload);
  return end && facts.due(*workload.group, *end);
}

bool has_had_its_time(const Facts& facts, const Workload& workload) {
  const auto& started_at = workload.seniority().started_at;
  return !workload.group->summary.started ||
         facts.due(*workload.group, *started_at + facts.config().min_run_time);
}

bool has_outstayed_loan(const Facts& facts, const Workload& workload) {
  const auto end = end_of_loan(workload.seniority());
  return end && facts.due(*workload.group, *end);
}

Pods pods_of(const Facts& facts, OwnerId owner) {
  if (const GangGroup* group = facts.gangs.find(owner))
    return group->summary.started ? remaining_pods(*group) : Pods();
  const PodRecord* single = single_of(facts, owner);
  return single != nullptr && single->bound() ? Pods{single} : Pods();
}

bool is_bystander(const Turn& turn, OwnerId owner) {
  return grounds_against(turn, owner) == EvictionCause::kReclaim && !has_chips(turn.facts, owner);
}

std::optional<EvictionCause> grounds_against(const Turn& turn, OwnerId owner) {
  const Facts& facts = turn.facts;
  const GangGroup* group = facts.gangs.find(owner);
  if (group != nullptr && gives_way(turn, *group)) return EvictionCause::kDeadlock;
  // If the earlier of two stopped groups would not run even with the later one's room, the later
  // may evict it after incompleteTimeout.
  const bool is_deadlocked = turn.breaks_deadlock && group != nullptr &&
                             turn.workloads.damage.stopped().contains(group->id) &&
                             turn.workloads.incomplete.is_overdue(*group);
  if (!turn.could_start && !is_deadlocked) return std::nullopt;
  if (const auto hold = owner.as<HoldId>()) return grounds_against_hold(turn, *hold);
  const PodRecord* single = single_of(facts, owner);
  if (group == &turn.group || (group == nullptr && single == nullptr)) return std::nullopt;
  // The gangs of an elastic set gain nothing by taking each other's room.
  if (const std::string& set = turn.group.summary.elastic_set;
      group != nullptr && !set.empty() && group->summary.elastic_set == set)
    return std::nullopt;
  if (group != nullptr && turn.workloads.incomplete.is_overdue(*group))
    return EvictionCause::kIncomplete;
  if (!turn.may_preempt() || (turn.yields && group != nullptr && !group->summary.started))
    return std::nullopt;
  const Contender victim = turn.quota.contender_of(owner);
  std::optional<EvictionCause> cause;
  if (may_take(turn.self, victim)) {
    const bool outranks = turn.self.tier.priority > victim.tier.priority;
    // Other schedulers' pods count for no team.
    const bool borrows = turn.self.tier.guaranteed && !victim.tier.guaranteed &&
                         victim.team != turn.self.team && victim.team != nullptr;
    const bool reclaims =
        borrows && (!outranks || has_chips(facts, owner)) &&
        (group == nullptr || has_had_its_time(facts, turn.workloads.of(group->id)));
    if (reclaims || outranks)
      cause = reclaims ? EvictionCause::kReclaim : EvictionCause::kPreemption;
    if (turn.self.tier.booked && !victim.tier.booked && victim.team != nullptr)
      cause = EvictionCause::kBooking;
  }
  if (!cause && group != nullptr && may_end_overrun(turn, *group, victim))
    return EvictionCause::kMaxRuntime;
  if (group == nullptr || is_shielded(victim, turn.self)) return cause;
  const state::Seniority& guest = turn.workloads.of(group->id).seniority();
  if (is_own_guest(turn, guest) &&
      (cause || must_leave(turn, guest) || group->summary.terms.interruptible == true))
    return EvictionCause::kBackfill;
  return cause;
}

std::optional<Cost> cost_of_evicting(const Turn& turn, OwnerId owner) {
  const auto cause = grounds_against(turn, owner);
  auto cost = cause ? cost_of_ending(turn.facts, owner) : std::nullopt;
  if (!cost) return std::nullopt;
  for (const GroupId dependant : dependants_of(turn, owner)) {
    const auto more = cost_of_ending(turn.facts, dependant);
    if (!more) return std::nullopt;
    *cost += *more;
  }
  if (const auto& limit = turn.victim_limit) {
    const Tier tier = turn.quota.contender_of(owner).tier;
    if (owner.is<HoldId>() || tier.guaranteed || tier > limit->tier || cost->grace > limit->grace)
      return std::nullopt;
  }
  // Guests, and gangs that do not run, go before anyone who has the room by right.
  if (cause != EvictionCause::kBackfill && cause != EvictionCause::kIncomplete &&
      cause != EvictionCause::kDeadlock) {
    const Tier tier = turn.quota.contender_of(owner).tier;
    const auto group = owner.as<GroupId>();
    cost->worst.priority = tier.priority;
    cost->worst.is_whole = !group || !turn.workloads.of(*group).elastic.is_spare;
    if (tier.guaranteed && cost->pods > 0)
      cost->worst.kind = tier.is_spare ? Loss::kGuaranteedSpare : Loss::kGuaranteedPod;
    if (tier.booked && cost->pods > 0) cost->worst.kind = Loss::kBookedPod;
  }
  return cost;
}

std::vector<GroupId> dependants_of(const Turn& turn, OwnerId victim) {
  const auto group = victim.as<GroupId>();
  std::vector<GroupId> others =
      group ? turn.workloads.elastic_sets.dependants_of(*group) : std::vector<GroupId>();
  std::erase_if(others, [&](GroupId other) {
    const Contender holder = turn.quota.contender_of(other);
    const bool outranks_victim = holder.tier > turn.quota.contender_of(victim).tier;
    return is_shielded(holder, turn.self) || (outranks_victim && holder.tier >= turn.self.tier);
  });
  return others;
}

std::optional<Cost> cost_of_ending(const Facts& facts, OwnerId owner) {
  const GangGroup* group = facts.gangs.find(owner);
  // Evicting a group with a stuck pod again would free nothing.
  const auto is_stuck = [](const Gang* gang) {
    return std::ranges::any_of(gang->members, &PodRecord::stuck);
  };
  if (group != nullptr && std::ranges::any_of(group->gangs, is_stuck)) return std::nullopt;
  const Pods pods = pods_of(facts, owner);
  if (pods.empty() && owner.is<PodId>()) return std::nullopt;
  const Commit& commit = facts.commit;
  Cost cost{.lot = lot_of(facts, owner)};
  for (const PodRecord* record : pods) {
    if (!commit.evictor.can_evict(*record) || commit.binder.in_doubt(record->id) ||
        commit.dry_runs.is_denied(record->id)) {
      return std::nullopt;
    }
    if (record->bound()) cost += cost_of_pod(facts, *record);
  }
  cost.worst = {pods.empty() ? Loss::kReservation : Loss::kPod, INT32_MIN};
  return cost;
}

}  // namespace slicepack::engine
