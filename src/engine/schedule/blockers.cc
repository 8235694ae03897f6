#include "engine/schedule/blockers.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/schedule/victims.h"
#include "engine/workloads/drafts.h"

namespace slicepack::engine {
namespace {

using why::PodInTheWay;

PodInTheWay in_the_way(PodInTheWay::Kind kind, const PodRecord& record) {
  return {kind, record.pod.ref.ns + "/" + record.pod.ref.name, record.node()};
}

bool is_on_wanted_host(const Fleet& fleet, const Request& request, const PodRecord& record) {
  const Host* host = fleet.find(record.node());
  return host != nullptr && host->present && host->node.ready && concerns(request, *host);
}

bool is_on_wanted_host(const Turn& turn, const Request& request, const GangGroup& group) {
  return std::ranges::any_of(group.summary.active, [&](const Gang* gang) {
    return gang->started() && is_on_wanted_host(turn.fleet(), request, *gang->summary.bound.back());
  });
}

std::optional<PodInTheWay> undeletable_pod(const Turn& turn, const Request& request) {
  for (const auto& [id, denial] : turn.facts.commit.dry_runs.last_denials()) {
    const PodRecord& record = *turn.facts.cache.find(id);
    const Gang* gang = turn.facts.gangs.gang_of(record);
    const OwnerId owner = gang != nullptr ? OwnerId(gang->group->id) : OwnerId(id);
    if (!may_take(turn.self, turn.quota.contender_of(owner)) ||
        (record.bound() && !is_on_wanted_host(turn.fleet(), request, record)))
      continue;
    PodInTheWay found = in_the_way(PodInTheWay::kUndeletable, record);
    found.message = denial.error;
    return found;
  }
  return std::nullopt;
}

// Whether to search for another scheduler's pod in the way. That search is expensive, and nearly
// every node has such a pod.
bool may_be_other_schedulers(const Turn& turn, const Reason& reason) {
  const Cache& cache = turn.facts.cache;
  if (const auto* slices = std::get_if<why::SliceShortage>(&reason))
    return slices->unfit > 0 || cache.others_use_tpus();
  return std::holds_alternative<why::HomeDamaged>(reason) ||
         (std::holds_alternative<why::NodeShortage>(reason) &&
          turn.self.tier.priority > cache.lowest_of_others());
}

std::optional<PodInTheWay> other_schedulers_pod(const Turn& turn, const Request& request) {
  const auto pod_of = [&turn](OwnerId owner) -> const PodRecord* {
    const auto id = owner.as<PodId>();
    const PodRecord* record = id ? turn.facts.cache.find(*id) : nullptr;
    return record != nullptr && !record->ours ? record : nullptr;
  };
  const auto victim_set = find_victim_set(
      turn.fleet(), request, *turn.passed, [&](OwnerId owner) -> std::optional<Cost> {
        const PodRecord* record = pod_of(owner);
        if (record == nullptr) return std::nullopt;
        return Cost{.worst = {Loss::kPod, record->pod.priority}, .pods = 1};
      });
  if (!victim_set || victim_set->victims.empty()) return std::nullopt;
  const bool option_would_do =
      turn.may_preempt() && !turn.facts.config().preempt_others &&
      std::ranges::all_of(victim_set->victims, [&](OwnerId victim) {
        const PodRecord& record = *pod_of(victim);
        return record.ordinary && turn.self.tier.priority > record.pod.priority;
      });
  return in_the_way(option_would_do ? PodInTheWay::kOthersOfLowerPriority : PodInTheWay::kOthers,
                    *pod_of(std::ranges::min(victim_set->victims)));
}

std::string what_it_has(const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  if (summary.gangs_missing > 0) {
    return fmt::format("it has {} of its {} gangs", summary.size - summary.gangs_missing,
                       summary.size);
  }
  int size = 0;
  int missing = 0;
  for (const Gang* gang : summary.active) {
    size += gang->summary.spec.size;
    missing += gang->summary.missing;
  }
  return fmt::format("it has {} of its {} pods", size - missing, size);
}

std::optional<PodInTheWay> incomplete_gang(const Turn& turn, const Request& request) {
  const auto keeps_room = [&](const Reservation& reservation) {
    const auto empty =
        std::ranges::find_if(reservation.slots, [](const Slot& slot) { return !!slot.load; });
    return empty != reservation.slots.end() && concerns(request, *turn.fleet().find(empty->host));
  };
  for (const GroupId id : turn.workloads.incomplete.named()) {
    const auto& reservations = turn.facts.ledger.reservations.of(id);
    turn.fleet().effort().spend(std::ssize(reservations));
    if (id == turn.group.id || std::ranges::none_of(reservations, keeps_room)) continue;
    const GangGroup& group = *turn.facts.gangs.find(id);
    return PodInTheWay{
        .kind = group.lacks_pods() ? PodInTheWay::kIncomplete : PodInTheWay::kUnbindable,
        .pod = group.full_name(),
        .message = what_it_has(group)};
  }
  return std::nullopt;
}

std::optional<PodInTheWay> guaranteed_teammate(const Turn& turn, const Request& request) {
  if (turn.self.team == nullptr || turn.self.tier.guaranteed || !turn.may_preempt() ||
      !turn.may_clear)
    return std::nullopt;
  for (const OwnerId mate : turn.quota.users_of(turn.self.team)) {
    turn.fleet().effort().spend(1);
    const GangGroup* group = turn.facts.gangs.find(mate);
    if (group == nullptr || turn.workloads.of(group->id).priority() >= turn.self.tier.priority ||
        !turn.quota.contender_of(mate).tier.guaranteed)
      continue;
    if (is_on_wanted_host(turn, request, *group))
      return PodInTheWay{.kind = PodInTheWay::kGuaranteedTeammate, .pod = group->full_name()};
  }
  return std::nullopt;
}

// Why a waiter within its guarantee may not evict borrowers.
std::optional<PodInTheWay> safe_borrowers(const Turn& turn, const Request& request) {
  if (!turn.self.tier.guaranteed) return std::nullopt;
  if (!turn.group.summary.may_preempt) return PodInTheWay{.kind = PodInTheWay::kNeverPreempts};
  if (turn.facts.config().min_run_time == Duration(0)) return std::nullopt;
  for (const auto& [id, group] : turn.facts.gangs.groups()) {
    turn.fleet().effort().spend(1);
    if (!group.summary.started || has_had_its_time(turn.facts, turn.workloads.of(id))) continue;
    const Contender other = turn.quota.contender_of(id);
    if (other.team != turn.self.team && may_take(turn.self, other) &&
        other.tier.priority >= turn.self.tier.priority && is_on_wanted_host(turn, request, group))
      return PodInTheWay{.kind = PodInTheWay::kYoungBorrowers};
  }
  return std::nullopt;
}

// kube-scheduler vouches for a host only where it would preempt by itself: for a higher priority,
// and never for a resource claim.
std::optional<PodInTheWay> unmodelled_rule(const Turn& turn, const Request& request) {
  if (!turn.may_preempt() || !turn.may_clear) return std::nullopt;
  const Cache& cache = turn.facts.cache;
  const PodRecord* member = turn.group.find_unbound(
      [&cache](const PodRecord& each) { return cache.has_unknown_host_rule(*each.footprint); });
  if (member == nullptr) return std::nullopt;
  const Unmodelled rule = *cache.why_unmodelled(*member);
  const bool has_claims = rule.cause == Unmodelled::Cause::kResourceClaims;
  if (!turn.self.tier.guaranteed) {
    if (!has_claims || turn.self.tier.priority <= cache.lowest_priority()) return std::nullopt;
    return PodInTheWay{.kind = PodInTheWay::kCannotPreempt, .message = rule.text};
  }
  for (const auto& [id, group] : turn.facts.gangs.groups()) {
    turn.fleet().effort().spend(1);
    if (!group.summary.started) continue;
    const Contender other = turn.quota.contender_of(id);
    const bool may_be_vouched_for = !has_claims && other.tier.priority < turn.self.tier.priority;
    if (!may_be_vouched_for && may_take(turn.self, other) &&
        is_on_wanted_host(turn, request, group))
      return PodInTheWay{.kind = PodInTheWay::kCannotReclaim, .message = rule.text};
  }
  return std::nullopt;
}

}  // namespace

PodInTheWay stuck_in_the_way(const PodRecord& record) {
  return in_the_way(record.live() ? PodInTheWay::kUndeletable : PodInTheWay::kStuck, record);
}

std::optional<PodInTheWay> find_blocker(const Turn& turn, const Request& request,
                                        const Reason& reason) {
  if (std::holds_alternative<why::TeamLimit>(reason)) return guaranteed_teammate(turn, request);
  for (const auto& [id, record] : turn.facts.cache.stuck()) {
    if (is_on_wanted_host(turn.fleet(), request, *record)) return stuck_in_the_way(*record);
  }
  if (std::holds_alternative<why::Draining>(reason)) return std::nullopt;
  auto found = undeletable_pod(turn, request);
  if (!found && may_be_other_schedulers(turn, reason)) found = other_schedulers_pod(turn, request);
  if (!found) found = incomplete_gang(turn, request);
  if (!found && turn.is_unbacked) found = PodInTheWay{.kind = PodInTheWay::kUnbackedPods};
  if (!found) found = unmodelled_rule(turn, request);
  if (!found) found = safe_borrowers(turn, request);
  return found ? found : guaranteed_teammate(turn, request);
}

}  // namespace slicepack::engine
