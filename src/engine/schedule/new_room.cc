#include "engine/schedule/new_room.h"

#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "engine/ledger/chip_counts.h"
#include "engine/schedule/narrowing.h"
#include "engine/workloads/drafts.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

std::optional<Placement> plan_in(const View& view, const Request& request) {
  Budget budget = view.fleet().budget();
  budget.spend(request.members());
  auto placement = plan(view, request, budget);
  return placement ? std::optional(std::move(*placement)) : std::nullopt;
}

}  // namespace

std::optional<Placement> plan_safest(const View& view, const Request& request,
                                     const HostPreference& preference) {
  auto placement = plan_in(view, request);
  if (!placement) return std::nullopt;
  auto safer = preference.safer_than(*placement, [&](Scope scope) {
    std::set<HostId> barred = *scope.barred;
    if (view.barred() != nullptr) barred.insert_range(*view.barred());
    View narrower = view;
    narrower.bar(&barred);
    return plan_in(narrower, request);
  });
  return safer ? safer : placement;
}

RequestPtr request_within_limit(const Turn& turn, const GangGroup& group,
                                std::span<const Draft> drafts) {
  RequestPtr request =
      std::make_shared<const Request>(request_of(turn.facts, turn.workloads.of(group.id), drafts));
  const Team* team = turn.quota.team_of(group.id);
  if (team == nullptr || team->limit.empty()) return request;
  ChipCounts wish;
  wish.add_wishes(turn.facts.cache, *request);
  return narrow(turn.facts.cache, *team, request, wish,
                [&](const ChipCounts& chips) { return !turn.quota.over_limit(group.id, chips); });
}

std::optional<NewRoom> find_new_room(const Turn& turn, const View& view, const GangGroup& group,
                                     std::span<const Gang* const> gangs) {
  const Cache& cache = turn.facts.cache;
  std::vector<Draft> drafts;
  for (const Gang* gang : gangs) drafts.push_back(draft_successor(cache, *gang));
  RequestPtr request = request_within_limit(turn, group, drafts);
  auto placement = request ? plan_safest(view, *request, {turn.hazards, group}) : std::nullopt;
  if (!placement || turn.quota.over_limit(group.id, charge_for(cache, *request, *placement)))
    return std::nullopt;
  return NewRoom{std::move(request), std::move(*placement)};
}

}  // namespace slicepack::engine
