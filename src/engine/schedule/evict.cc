#include "engine/schedule/evict.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/schedule/move.h"
#include "engine/schedule/victims.h"
#include "engine/workloads/damage.h"
#include "engine/workloads/drafts.h"
#include "placement/rules/blockers.h"
#include "placement/ties.h"

namespace slicepack::engine {
namespace {

std::string_view opening_words(EvictionCause cause) {
  switch (cause) {
    case EvictionCause::kReclaim:
      return "Preempted, as its team has borrowed this room,";
    case EvictionCause::kBackfill:
      return "Preempted, as its room was only lent to it,";
    case EvictionCause::kMove:
      return "Moved to other room, to make a slice whole that is needed";
    case EvictionCause::kIncomplete:
      return "Preempted, as it has been incomplete for longer than incompleteTimeout,";
    case EvictionCause::kDeadlock:
      return "Preempted, as it has been stopped for longer than relocateAfter,";
    case EvictionCause::kBooking:
      return "Preempted, as this room is booked,";
    case EvictionCause::kMaxRuntime:
      return "Preempted, as it has run for longer than its team's maxRuntime,";
    default:
      return "Preempted";
  }
}

std::string message_for(const Turn& turn, EvictionCause cause) {
  return fmt::format("{} by gang {} (priority {})", opening_words(cause), turn.group.full_name(),
                     turn.self.tier.priority);
}

// A pod that was deleted by its own user must not keep the room for longer than a victim may.
void hurry_leavers(const Turn& turn, const Hold& hold) {
  const Facts& facts = turn.facts;
  if (!turn.may_preempt()) return;
  const View drained(turn.fleet(), Horizon::kDrained, nullptr);
  Pods late;
  for (const HostId id : hold.hosts) {
    const Host& host = *turn.fleet().find(id);
    for (const Load& load : host.loads) {
      if (load.kind != LoadKind::kLeaving || load.occupant.pod == nullptr) continue;
      const PodRecord& record = *facts.cache.find(load.occupant.pod->uid);
      const bool is_in_the_way = load.takes_host() || !drained.free(host).covers(load.amount);
      if (record.ours && is_in_the_way && may_take(turn.self, turn.quota.contender_of(record.id)))
        late.push_back(&record);
    }
  }
  if (turn.bid.request->has_rules()) {
    const auto hosts = hold.hosts |
                       std::views::transform([&](HostId id) { return turn.fleet().find(id); }) |
                       std::ranges::to<std::vector>();
    const rules::Blockers blockers(View(turn.fleet(), Horizon::kNow, turn.passed),
                                   footprints_of(turn.bid.request->gangs));
    for (const OwnerId owner : blockers.of(hosts)) {
      const auto id = owner.as<PodId>();
      const PodRecord* record = id ? facts.cache.find(*id) : nullptr;
      if (record != nullptr && record->ours && may_take(turn.self, turn.quota.contender_of(*id)))
        late.push_back(record);
    }
  }
  facts.commit.evictor.hurry(late, message_for(turn, EvictionCause::kPreemption));
}

Pods pods_to_evict(const Turn& turn, const Verdict& verdict) {
  if (verdict.relocated != nullptr) return remaining_pods(*verdict.relocated);
  Pods pods;
  for (const Victim& victim : verdict.victims) pods.append_range(pods_of(turn.facts, victim.owner));
  return pods;
}

bool was_any_denied(const Turn& turn, const Pods& pods) {
  return std::ranges::any_of(pods, [&turn](const PodRecord* pod) {
    return turn.facts.commit.dry_runs.was_denied(pod->id);
  });
}

Pods pods_to_try(const Turn& turn, const Verdict& verdict) {
  Pods pods = pods_to_evict(turn, verdict);
  if (!pods.empty() || was_any_denied(turn, verdict.to_leave)) pods.append_range(verdict.to_leave);
  return pods;
}

void report_grounds(ScheduleParts& parts, const Turn& turn, const Hold& held,
                    const Verdict& verdict) {
  parts.quota.recount();
  Displacement report{.preemptor = {.tier = turn.self.tier},
                      .before = parts.quota.tiers_before(turn.group.id),
                      .is_detour = verdict.detours};
  for (const Draft& draft : drafts_of(turn.facts, turn.group)) {
    if (draft.gang != nullptr)
      report.preemptor.uids.append_range(uids_of(draft.gang->summary.unbound));
  }
  if (report.preemptor.uids.empty())
    report.preemptor.uids = {turn.group.summary.active.front()->summary.first->pod.ref.uid};
  report.to_leave = uids_of(verdict.to_leave);
  for (const OwnerId owner : verdict.later_victims)
    report.to_leave.append_range(uids_of(pods_of(turn.facts, owner)));
  for (const Room::Spot& spot : held.room.spots)
    report.nodes.push_back(turn.fleet().find(spot.host)->name());
  std::vector<OwnerId> gone;
  for (const Victim& victim : verdict.victims) {
    const Pods pods = pods_of(turn.facts, victim.owner);
    // A guest that has not started loses only its loan.
    if (!pods.empty() || victim.cause != EvictionCause::kBackfill) gone.push_back(victim.owner);
    if (!pods.empty()) report.victims.emplace_back(uids_of(pods), victim.tier, victim.cause);
  }
  report.after = parts.quota.tiers_without(gone);
  if (!report.victims.empty()) turn.facts.context.emit(std::move(report));
}

void displace(ScheduleParts& parts, const Turn& turn, Victim victim) {
  const Facts& facts = parts.facts;
  Workloads& workloads = parts.workloads;
  if (const auto hold = victim.owner.as<HoldId>()) return workloads.restarts.lose_room(*hold);
  const Pods pods = pods_of(facts, victim.owner);
  if (const GangGroup* group = facts.gangs.find(victim.owner)) {
    Workload& workload = workloads.of(*group);
    if (victim.cause == EvictionCause::kIncomplete) workloads.incomplete.note_eviction(*group);
    if (victim.cause == EvictionCause::kMaxRuntime) workload.seniority().place.since = facts.now();
    if (victim.new_room) {
      std::erase_if(workloads.moved_at,
                    [&](const auto& entry) { return entry.second + kBetweenMoves <= facts.now(); });
      workloads.moved_at[key_of(group->summary.workload_key)] = facts.now();
      workloads.restarts.begin_move(workload, pods, std::move(*victim.new_room));
    }
    for (const HoldId restart : workload.restarts) workloads.restarts.lose_room(restart);
    facts.ledger.reservations.release_all(group->id);
    facts.ledger.holds.keep_vacated(group->id, {});
    facts.ledger.holds.drop(group->id);
    facts.context.agenda.review(group->id);
  }
  if (!pods.empty()) facts.context.publish(EvictionDecided{pods.front()});
  facts.commit.evictor.evict(pods, victim.cause, message_for(turn, victim.cause));
}

std::string why_relocated(const Turn& turn, const Gang& gang) {
  if (!std::ranges::contains(turn.to_relocate, &gang)) {
    return fmt::format("Evicted because its pods keep failing on node {}, and other room is free",
                       turn.workloads.damage.failing_host_of(turn.workload, gang)->name());
  }
  const auto damage = damage_to(turn.facts, gang);
  if (!damage)
    return "Evicted because it has been stopped for longer than relocateAfter, and other room is "
           "free";
  return fmt::format(
      "Evicted because slice {} has been broken for longer than relocateAfter, "
      "and a healthy one is free",
      damage->damage.slice);
}

bool relocate(ScheduleParts& parts, const Turn& turn, const Gang& gang, const Hold& held) {
  const Facts& facts = parts.facts;
  const Pods pods = remaining_pods(gang);
  if (!facts.commit.dry_runs.vouch_for(pods, {}, turn.group.id)) return false;
  if (facts.config().reports_grounds)
    facts.context.emit(
        Displacement{.victims = {{uids_of(pods), turn.self.tier, EvictionCause::kRelocation}}});
  parts.workloads.restarts.begin_move(
      turn.workload, pods, {.kind = HoldKind::kMove, .room = held.room, .slices = held.slices});
  facts.ledger.holds.drop(turn.group.id);
  facts.context.publish(EvictionDecided{pods.front()});
  facts.commit.evictor.evict(pods, EvictionCause::kRelocation, why_relocated(turn, gang));
  return true;
}

}  // namespace

bool needs_dry_run_first(const Turn& turn, const Verdict& verdict) {
  const bool evicts = !verdict.victims.empty() || verdict.relocated != nullptr;
  return (evicts && (turn.held != nullptr || turn.bid.limit)) ||
         was_any_denied(turn, pods_to_try(turn, verdict));
}

bool try_evicting(const Turn& turn, const Verdict& verdict) {
  return turn.facts.commit.dry_runs.vouch_for(pods_to_try(turn, verdict), verdict.bindings,
                                              turn.group.id);
}

bool has_passed_dry_run(const Turn& turn, const Verdict& verdict) {
  return turn.facts.commit.dry_runs.have_passed(pods_to_try(turn, verdict), verdict.bindings);
}

bool evict(ScheduleParts& parts, const Turn& turn, Verdict verdict) {
  const Facts& facts = parts.facts;
  const Hold* held = facts.ledger.holds.of(turn.group.id);
  if (held == nullptr || held->kind != HoldKind::kCleared) return false;
  if (verdict.relocated != nullptr) return relocate(parts, turn, *verdict.relocated, *held);
  if (verdict.victims.empty()) {
    hurry_leavers(turn, *held);
    return false;
  }
  if (!try_evicting(turn, verdict)) return false;
  const Pods pods = pods_to_evict(turn, verdict);
  if (facts.config().reports_grounds) report_grounds(parts, turn, *held, verdict);
  const bool by_priority = std::ranges::all_of(verdict.victims, [](const Victim& victim) {
    return victim.cause == EvictionCause::kPreemption;
  });
  for (Victim& victim : verdict.victims) displace(parts, turn, std::move(victim));
  if (pods.empty()) return true;
  state::History& history = parts.workloads.of(turn.group).history;
  history.has_evicted = history.awaits_victims = true;
  history.patience.gained_at = facts.now();
  history.patience.fewest_blockers.reset();
  const PodRecord* straggler =
      history.stragglers.empty() ? nullptr : facts.cache.find(history.stragglers.back());
  facts.context.publish(Preempting{&turn.group, pods.size(), straggler, by_priority});
  return true;
}

}  // namespace slicepack::engine
