#include "engine/schedule/move.h"

#include <algorithm>

#include "engine/schedule/new_room.h"
#include "engine/schedule/proven_hosts.h"
#include "engine/schedule/start.h"
#include "engine/schedule/victims.h"
#include "engine/workloads/drafts.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

// Each gang in the way may fit elsewhere, and yet not all of them together.
constexpr int kMaxMoveTries = 8;

bool may_move(const Turn& turn, const GangGroup& group) {
  const Workload& workload = turn.workloads.of(group.id);
  const auto is_replaceable = [](const Gang* gang) { return can_be_replaced(*gang); };
  return is_willing_to_move(turn.workloads, workload) && has_had_its_time(turn.facts, workload) &&
         std::ranges::all_of(group.summary.active, is_replaceable) &&
         !is_shielded(turn.quota.contender_of(group.id), turn.self);
}

void occupy_all(View& view, const Request& request, const Placement& placement) {
  for (size_t g = 0; g < request.gangs.size(); ++g)
    occupy(view, request.gangs[g], placement.gangs[g]);
}

}  // namespace

bool is_willing_to_move(const Workloads& workloads, const Workload& workload) {
  const GangGroup& group = *workload.group;
  if (!group.summary.started || group.summary.terms.interruptible != true || !group.is_whole() ||
      !group.summary.elastic_set.empty() || !workload.history.broken_since.empty())
    return false;
  const auto moved = workloads.moved_at.find(key_of(group.summary.workload_key));
  return moved == workloads.moved_at.end() ||
         workloads.facts.due(group, moved->second + kBetweenMoves);
}

std::optional<Clearance> plan_moves(const Turn& turn, const Request& request) {
  const Facts& facts = turn.facts;
  if (!wants_only_slices(request) || has_unknown_host_rule(facts.cache, turn.group))
    return std::nullopt;
  // The gangs that are moved may use room that waiters behind this one hold.
  Owners passed{turn.held->id};
  for (const auto& [id, hold] : facts.ledger.holds.all()) {
    if (hold.kind == HoldKind::kWait && turn.passed->contains(id)) passed.insert(id);
  }
  const View free_room(turn.fleet(), Horizon::kNow, &passed);
  std::map<OwnerId, bool> movable;
  const auto cost_of = [&](OwnerId owner) -> std::optional<Cost> {
    if (auto cost = cost_of_evicting(turn, owner)) return cost;
    const GangGroup* group = facts.gangs.find(owner);
    const auto [known, added] = movable.try_emplace(owner);
    if (added) {
      known->second = group != nullptr && may_move(turn, *group) &&
                      find_new_room(turn, free_room, *group, group->summary.active);
    }
    return known->second ? cost_of_ending(facts, owner) : std::nullopt;
  };

  for (int tries = 0; tries < kMaxMoveTries; ++tries) {
    auto victim_set = find_victim_set(turn.fleet(), request, *turn.passed, cost_of);
    if (!victim_set) break;
    const ChipCounts charge = charge_for(facts.cache, request, victim_set->placement);
    if (!is_within_tier(turn, charge) || turn.quota.over_limit(turn.group.id, charge)) break;
    View view = free_room;
    occupy_all(view, request, victim_set->placement);
    std::ranges::stable_sort(victim_set->victims, std::greater(),
                             [&](OwnerId owner) { return cost_of_ending(facts, owner)->chips; });
    std::vector<Victim> victims;
    std::vector<NewRoom> rooms;  // The view points into them.
    for (const OwnerId owner : victim_set->victims) {
      if (!movable.contains(owner)) {
        victims.push_back(
            {owner, *grounds_against(turn, owner), turn.quota.contender_of(owner).tier});
        continue;
      }
      const GangGroup& group = *facts.gangs.find(owner);
      auto room = find_new_room(turn, view, group, group.summary.active);
      movable[owner] = room.has_value();
      if (!room) break;
      occupy_all(view, *room->request, room->placement);
      victims.emplace_back(owner, EvictionCause::kMove, turn.quota.contender_of(owner).tier,
                           hold_on(HoldKind::kMove, *room->request, room->placement));
      rooms.push_back(std::move(*room));
    }
    if (victims.size() == victim_set->victims.size())
      return Clearance{std::move(victim_set->placement), std::move(victims)};
  }
  return std::nullopt;
}

}  // namespace slicepack::engine
