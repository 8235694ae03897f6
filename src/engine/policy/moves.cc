#include "engine/policy/moves.h"

#include <algorithm>

#include "engine/gangs/requests.h"
#include "engine/policy/drafts.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

constexpr Duration kBetweenMoves = std::chrono::hours(1);
// Each gang in the way may fit elsewhere, and yet not all of them together.
constexpr int kMaxMoveTries = 8;

}  // namespace

void Moves::review(const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  if (summary.started && summary.terms.interruptible == true && summary.gangs_missing == 0 &&
      std::ranges::none_of(summary.active,
                           [](const Gang* gang) { return gang->summary.lacks_members(); })) {
    willing_.insert(group.id);
  } else {
    forget(group.id);
  }
}

bool Moves::may_help(const GangGroup& waiter) const {
  return !willing_.empty() && holds_.of(waiter.id) != nullptr && rooms_.config().preemption &&
         waiter.summary.may_preempt && !waiter.summary.started &&
         rooms_.now() >= queue_.starves_at(waiter);
}

bool Moves::may_move(const GangGroup& group, const GangGroup& waiter) const {
  // This changes with no review of the group, when the watch shows its last binding.
  const auto is_replaceable = [](const Gang* gang) { return can_be_replaced(*gang); };
  if (!willing_.contains(group.id) || !std::ranges::all_of(group.summary.active, is_replaceable) ||
      !victims_.has_had_its_time(group) ||
      is_shielded(standings_.as_holder(group), standings_.as_taker(waiter))) {
    return false;
  }
  const auto moved = moved_at_.find(group.summary.lineage);
  return moved == moved_at_.end() || rooms_.due(waiter, moved->second + kBetweenMoves);
}

std::optional<Move> Moves::find_room(const View& view, const GangGroup& group) const {
  Move move{&group};
  for (const Gang* gang : group.summary.active)
    move.request.gangs.push_back(draft_successor(rooms_.cache, *gang).request);
  Budget budget = rooms_.fleet().budget();
  budget.spend(move.request.members());
  if (auto narrower = teams_.within_limit(group, move.request)) move.request = std::move(*narrower);
  auto placement = plan(view, move.request, budget);
  if (!placement || teams_.over_limit(group, move.request, *placement)) return std::nullopt;
  move.placement = std::move(*placement);
  return move;
}

std::optional<Clearance> Moves::plan_for(const Shortfall& shortfall) const {
  const GangGroup& waiter = shortfall.group;
  const Request& request = shortfall.request;
  if (!wants_only_slices(request)) return std::nullopt;
  Owners own;
  for (const auto& [id, hold] : holds_.all()) {
    if (hold.key.group == waiter.id) own.insert(id);
  }
  const View free_room(rooms_.fleet(), Horizon::kNow, &own);
  std::map<OwnerId, bool> movable;
  const auto cost_of = [&](OwnerId owner) -> std::optional<Cost> {
    if (auto cost = victims_.cost_of(waiter, owner)) return cost;
    const GangGroup* group = rooms_.gangs.find(owner);
    const auto [known, added] = movable.try_emplace(owner);
    if (added)
      known->second = group != nullptr && may_move(*group, waiter) && find_room(free_room, *group);
    return known->second ? victims_.cost_of(owner) : std::nullopt;
  };

  for (int tries = 0; tries < kMaxMoveTries; ++tries) {
    auto clearing = find_clearing(rooms_.fleet(), request, shortfall.passed, cost_of);
    if (!clearing) break;
    View view = free_room;
    const auto take = [&view](const Request& wanted, const Placement& placement) {
      for (size_t g = 0; g < wanted.gangs.size(); ++g)
        occupy(view, wanted.gangs[g], placement.gangs[g]);
    };
    take(request, clearing->placement);
    std::vector<OwnerId> movers = clearing->victims;
    std::erase_if(movers, [&](OwnerId owner) { return !movable.contains(owner); });
    std::ranges::stable_sort(movers, std::greater(),
                             [this](OwnerId owner) { return victims_.cost_of(owner)->chips; });
    std::vector<Move> moves;
    for (const OwnerId mover : movers) {
      auto move = find_room(view, *rooms_.gangs.find(mover));
      movable[mover] = move.has_value();
      if (!move) break;
      take(move->request, move->placement);
      moves.push_back(std::move(*move));
    }
    if (moves.size() == movers.size()) return Clearance{std::move(*clearing), std::move(moves)};
  }
  return std::nullopt;
}

void Moves::begin(const Move& move) {
  const GangGroup& group = *move.group;
  std::erase_if(moved_at_,
                [this](const auto& entry) { return entry.second + kBetweenMoves <= rooms_.now(); });
  moved_at_[group.summary.lineage] = rooms_.now();
  restarts_.await_relocated(
      group, victims_.pods_of(group.id),
      holds_.take(group, HoldKind::kRelocation, move.request, move.placement));
}

}  // namespace slicepack::engine
