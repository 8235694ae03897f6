#include "engine/schedule/relocate.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "engine/schedule/new_room.h"
#include "engine/schedule/preempt.h"
#include "engine/schedule/start.h"
#include "engine/workloads/backoff.h"

namespace slicepack::engine {
namespace {

// The gang's next pods can have what is left of its room.
void hide_room_of(const Facts& facts, const Gang& gang, std::unordered_set<uint64_t>& hidden) {
  for (const PodRecord* member : gang.summary.bound) {
    for (const Load& load : facts.fleet().find(member->node())->loads) {
      if (load.occupant.pod == &member->pod.ref) hidden.insert(load.id);
    }
  }
  for (const LoadRef exclusive : facts.ledger.exclusives.of(gang.id)) hidden.insert(exclusive.id);
  const Reservation* reservation = facts.ledger.reservations.of(gang.id);
  if (reservation == nullptr) return;
  for (const Slot& slot : reservation->slots) {
    if (slot.load) hidden.insert(slot.load->id);
  }
  for (const LoadRef exclusive : reservation->exclusives) hidden.insert(exclusive.id);
}

bool cannot_be_evicted(const Facts& facts, const Gang& gang) {
  return std::ranges::any_of(gang.members, [&facts](const PodRecord* member) {
    return facts.commit.dry_runs.is_denied(member->id);
  });
}

bool has_downed_host(const Fleet& fleet, const Room& room) {
  return std::ranges::any_of(room.hosts(), [&fleet](HostId id) {
    const Host* host = fleet.find(id);
    return host == nullptr || !host->fault.empty();
  });
}

}  // namespace

std::optional<Verdict> plan_relocation(const Turn& turn) {
  if (turn.to_relocate.empty() && turn.failing.empty()) return std::nullopt;
  // A slice that is held for another gang of the set is not free for this one.
  Owners passed = *turn.passed;
  std::erase_if(passed, [&turn](OwnerId owner) {
    const auto id = owner.as<HoldId>();
    const Restarts& restarts = turn.workloads.restarts;
    return id && restarts.all().contains(*id) && restarts.is_for(*id, turn.workload);
  });
  // Waiters may have begun to hold the room that the group has cleared.
  OwnRoom own(turn);
  own.pass_waiters(turn);
  const auto relocate = [&](const Gang* gang,
                            const std::set<HostId>* barred) -> std::optional<Verdict> {
    if (cannot_be_evicted(turn.facts, *gang)) return std::nullopt;
    std::unordered_set<uint64_t> hidden = own.hidden;
    hide_room_of(turn.facts, *gang, hidden);
    const View view(turn.fleet(), Horizon::kNow, &passed, {.hidden = &hidden, .barred = barred});
    const auto room = find_new_room(turn, view, turn.group, {&gang, 1});
    if (!room) return std::nullopt;
    return Verdict{.hold = hold_on(HoldKind::kCleared, *room->request, room->placement),
                   .relocated = gang};
  };
  for (const Gang* gang : turn.to_relocate) {
    if (auto verdict = relocate(gang, nullptr)) return verdict;
  }
  for (const Gang* gang : turn.failing) {
    const std::set<HostId> suspects = HostPreference(turn.hazards, turn.group).suspects();
    if (auto verdict = relocate(gang, &suspects)) return verdict;
  }
  return std::nullopt;
}

// Only kube-scheduler can vouch for a rule that we do not know, and only for a pod that waits.
std::optional<Verdict> clear_for_relocation(const Turn& turn, std::span<const Draft> left,
                                            std::unordered_set<uint64_t> hidden) {
  const Facts& facts = turn.facts;
  // A dry run can show that a refusal is over only if the pod that was refused is there.
  if (turn.to_relocate.empty() || !turn.would_run || !turn.may_clear ||
      (backoff::was_refused_a_binding(turn.workload) && turn.group.lacks_pods()))
    return std::nullopt;
  const auto has_unknown_rule = [&facts](const PodRecord* member) {
    return facts.cache.has_unknown_host_rule(*member->footprint);
  };
  std::vector<Draft> drafts;
  for (const Gang* gang : turn.to_relocate) {
    if (cannot_be_evicted(facts, *gang) || std::ranges::any_of(gang->members, has_unknown_rule))
      return std::nullopt;
    drafts.push_back(draft_successor(facts.cache, *gang));
    hide_room_of(facts, *gang, hidden);
  }
  for (const Draft& draft : left) {
    if (!std::ranges::contains(turn.to_relocate, draft.gang)) drafts.push_back(draft);
  }
  const RequestPtr request = request_within_limit(turn, turn.group, drafts);
  for (const auto [gang, draft] : std::views::zip(turn.to_relocate, drafts)) {
    // The dry run tries the members that still wait, in place of the pods to come.
    draft.gang = gang;
    for (const auto [pod, member] : std::views::zip(gang->summary.unbound, draft.members))
      member.pod = pod;
  }
  auto verdict = request ? clear_room(turn, *request, drafts, {.hidden = &hidden}) : std::nullopt;
  if (!verdict) return std::nullopt;
  // A gang whose pods may not be replaced leaves first. Its new pods preempt once they can all
  // exist.
  for (const Gang* gang : turn.to_relocate) {
    if (!verdict->victims.empty() && may_not_return(facts.fleet(), *gang))
      return Verdict{.hold = std::move(verdict->hold), .relocated = gang};
  }
  for (const Gang* gang : turn.to_relocate) verdict->to_leave.append_range(remaining_pods(*gang));
  return verdict;
}

bool move_restart_off_downed_hosts(ScheduleParts& parts) {
  const Facts& facts = parts.facts;
  const Holds& holds = facts.ledger.holds;
  for (const auto& [id, restart] : parts.workloads.restarts.all()) {
    const Hold* own = restart.successor && !restart.replacement ? holds.find(id) : nullptr;
    if (own == nullptr || !has_downed_host(facts.fleet(), own->room)) continue;
    Owners passed{id};
    for (const auto& [other, hold] : holds.all()) {
      if (hold.kind == HoldKind::kWait &&
          parts.quota.contender_of(other).tier <= parts.quota.contender_of(id).tier)
        passed.insert(other);
    }
    const auto placement =
        plan_safest(View(facts.fleet(), Horizon::kDrained, &passed), *restart.successor,
                    {parts.hazards, key_of(restart.workload), Terms()});
    if (!placement) continue;
    Hold hold = hold_on(HoldKind::kRestart, *restart.successor, *placement);
    // A pod that tolerates every taint fits on a host that is down.
    if (has_downed_host(facts.fleet(), hold.room)) continue;
    parts.workloads.restarts.move(id, std::move(hold));
    return true;
  }
  return false;
}

}  // namespace slicepack::engine
