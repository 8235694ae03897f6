#include "engine/schedule/complete.h"

#include <algorithm>
#include <array>

#include "engine/schedule/blockers.h"
#include "engine/schedule/preempt.h"
#include "engine/schedule/relocate.h"
#include "engine/schedule/start.h"
#include "engine/workloads/backoff.h"
#include "engine/workloads/damage.h"
#include "engine/workloads/drafts.h"
#include "engine/workloads/stragglers.h"
#include "placement/diagnosis.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

// What tells one reservation from another: its gang, whether it is partial, and its hosts.
using Outline = std::tuple<std::optional<GangId>, bool, std::multiset<HostId>>;

std::multiset<Outline> outlines_of(const std::vector<Grant>& grants) {
  std::multiset<Outline> outlines;
  for (const Grant& grant : grants) {
    std::multiset<HostId> hosts;
    for (const Host* host : grant.placement.hosts) {
      if (host != nullptr) hosts.insert(host->id);
    }
    const Gang* gang = grant.draft.gang;
    outlines.emplace(gang != nullptr ? std::optional(gang->id) : std::nullopt,
                     grant.draft.request.partial, std::move(hosts));
  }
  return outlines;
}

void for_each_load(const Reservation& reservation, const auto& visit) {
  for (const Slot& slot : reservation.slots) {
    if (slot.load) visit(*slot.load);
  }
  std::ranges::for_each(reservation.exclusives, visit);
}

class Completion {
 public:
  explicit Completion(const Turn& turn) : turn_(turn), own_(turn) {
    const auto add = [this](LoadRef load) {
      planned_hosts_.insert(load.host);
      planned_amounts_[load.host] += own_.add(turn_.fleet(), load);
    };
    for (const Reservation& reservation : reservations()) {
      if (reservation.provisional) for_each_load(reservation, add);
    }
    own_.pass_waiters(turn);
  }

  Verdict run() {
    std::vector<Draft> left = place_whole_gangs(drafts_of(turn_.facts, turn_.group));
    const Request request = request_for(left);
    std::optional<Reason> reason;
    if (!left.empty()) reason = explain(left);
    for (const Draft& draft : left) place_some_members(draft);

    Verdict verdict;
    if (is_new()) {
      verdict.grants = std::move(grants_);
      if (!left.empty()) verdict.hold = hold_behind_straggler();
      if (turn_.held != nullptr && !(left.empty() && turn_.to_relocate.empty()))
        verdict.hold = *turn_.held;
    } else if (auto relocation = plan_relocation(turn_)) {
      verdict = std::move(*relocation);
    } else if (auto victim_set = clear_for(request, left)) {
      verdict = std::move(*victim_set);
    }
    if (!reason) return verdict;
    const bool is_stuck = turn_.could_start && !verdict.hold;
    verdict.reason =
        wait_reason(*reason, is_stuck ? find_blocker(turn_, request, *reason) : std::nullopt);
    return verdict;
  }

 private:
  [[nodiscard]] const std::list<Reservation>& reservations() const {
    return turn_.facts.ledger.reservations.of(turn_.group.id);
  }

  [[nodiscard]] Request request_for(std::span<const Draft> drafts) const {
    return request_of(turn_.facts, turn_.workload, drafts);
  }

  // A view in which the room granted so far is occupied.
  [[nodiscard]] View view_of(Horizon horizon, Scope scope) const {
    View view(turn_.fleet(), horizon, turn_.passed, scope);
    turn_.fleet().effort().spend(std::ssize(grants_));
    for (const Grant& grant : grants_) occupy(view, grant.draft.request, grant.placement);
    return view;
  }

  // Finds room for all these gangs: free room if possible, else room that is draining.
  bool place(std::span<const Draft> drafts, bool only_in_own_room = false) {
    const Request request = request_for(drafts);
    std::vector<std::pair<Horizon, Scope>> tries;
    for (const Horizon horizon : {Horizon::kNow, Horizon::kDrained}) {
      // Among draining room, the previous plan is preferred.
      if (horizon == Horizon::kDrained && !wants_only_slices(request))
        tries.emplace_back(horizon, Scope{&own_.hidden, &planned_hosts_, &planned_amounts_});
      if (!wants_only_slices(request)) tries.emplace_back(horizon, own_.as_before());
      tries.emplace_back(horizon, own_.only_here());
      if (only_in_own_room) break;
      tries.emplace_back(horizon, own_.anywhere());
    }
    if (turn_.stays_put)
      std::ranges::stable_partition(tries, [](const auto& each) { return each.second.hosts; });
    for (const auto& [horizon, scope] : tries) {
      if (scope.hosts != nullptr && scope.hosts->empty()) continue;
      Budget budget = turn_.fleet().budget();
      budget.spend(request.members());
      auto placement = plan(view_of(horizon, scope), request, budget);
      if (!placement) continue;
      if (horizon == Horizon::kNow && scope.hosts == nullptr) avoid_hazards(request, *placement);
      for (size_t g = 0; g < drafts.size(); ++g)
        grants_.emplace_back(drafts[g], std::move(placement->gangs[g]), placement->option);
      return true;
    }
    return false;
  }

  void avoid_hazards(const Request& request, Placement& placement) const {
    const auto plan_in = [&](Scope scope) -> std::optional<Placement> {
      scope.hidden = &own_.hidden;
      Budget budget = turn_.fleet().budget();
      auto found = plan(view_of(Horizon::kNow, scope), request, budget);
      return found ? std::optional(std::move(*found)) : std::nullopt;
    };
    if (auto safer = HostPreference(turn_.hazards, turn_.group).safer_than(placement, plan_in))
      placement = std::move(*safer);
  }

  // Returns the gangs that have no room.
  std::vector<Draft> place_whole_gangs(std::vector<Draft> drafts) {
    // A set that has lost part of its room keeps the rest.
    if (drafts.size() > 1 && !own_.hosts.empty()) {
      if (place(drafts, /*only_in_own_room=*/true)) return {};
      drafts = place_each(std::move(drafts), /*only_in_own_room=*/true);
    }
    if (drafts.empty() || place(drafts)) return {};
    return drafts.size() == 1 ? drafts : place_each(std::move(drafts), /*only_in_own_room=*/false);
  }

  std::vector<Draft> place_each(std::vector<Draft> drafts, bool only_in_own_room) {
    std::vector<Draft> left;
    for (Draft& draft : drafts) {
      const bool is_hopeless = !left.empty() && left.back().request == draft.request;
      if (is_hopeless || !place({&draft, 1}, only_in_own_room)) left.push_back(std::move(draft));
    }
    return left;
  }

  // Places as many of a started gang's members as will fit. A partial plan succeeds under the first
  // fallback option even if it places nobody there, so every option is tried.
  void place_some_members(Draft draft) {
    if (draft.request.bound.empty() || (draft.request.slice && draft.request.home == nullptr))
      return;
    draft.request.partial = true;
    const auto unplaced = [](const Placement& placement) {
      return std::ranges::count(placement.gangs[0].hosts, nullptr);
    };
    std::optional<Placement> best;
    for (const Scope scope : {own_.as_before(), own_.only_here(), own_.anywhere()}) {
      const View view = view_of(Horizon::kDrained, scope);
      Request request = request_for({&draft, 1});
      Budget budget = turn_.fleet().budget();
      while (auto placement = plan(view, request, budget)) {
        request.gangs[0].barred_options |= 1U << placement->option;
        if (!best || unplaced(*placement) < unplaced(*best)) best = std::move(*placement);
      }
    }
    if (best) grants_.emplace_back(std::move(draft), std::move(best->gangs[0]), best->option);
  }

  // Whether the grants differ from what the group has.
  [[nodiscard]] bool is_new() const {
    std::multiset<Outline> present;
    for (const Reservation& reservation : reservations()) {
      if (!reservation.provisional) continue;
      present.emplace(reservation.gang, reservation.partial,
                      reservation.slots | std::views::transform(&Slot::host) |
                          std::ranges::to<std::multiset>());
    }
    return present != outlines_of(grants_) ||
           !turn_.facts.ledger.holds.vacated_by(turn_.group.id).loads.empty();
  }

  // A hold on the spots that the group has just lost because a victim there is stuck.
  [[nodiscard]] std::optional<Hold> hold_behind_straggler() const {
    const Hold& vacated = turn_.facts.ledger.holds.vacated_by(turn_.group.id);
    const auto is_there = [&](const PodRecord* record) {
      const Host* host = turn_.fleet().find(record->node());
      return host != nullptr && vacated.hosts.contains(host->id) &&
             bars_kept_room(turn_.facts, *record, *host);
    };
    if (!turn_.workload.history.awaits_victims ||
        std::ranges::none_of(turn_.facts.cache.stuck() | std::views::values, is_there))
      return std::nullopt;
    return Hold{.kind = HoldKind::kCleared, .room = vacated.room};
  }

  [[nodiscard]] std::optional<Verdict> clear_for(const Request& request,
                                                 std::span<const Draft> left) {
    for (const Reservation& reservation : reservations()) {
      if (!reservation.partial)
        for_each_load(reservation, [this](LoadRef load) { own_.hidden.erase(load.id); });
    }
    // A gang with a member on a lost host has no use for more room where it is.
    const bool has_to_move =
        !turn_.to_relocate.empty() && has_lost_member(turn_.fleet(), turn_.group);
    auto verdict = left.empty() || has_to_move ? std::nullopt
                                               : clear_room(turn_, request, left, own_.anywhere());
    return verdict ? verdict : clear_for_relocation(turn_, left, own_.hidden);
  }

  [[nodiscard]] Reason explain(const std::vector<Draft>& left) const {
    const auto was_refused = [](const Draft& draft) {
      return std::ranges::any_of(draft.request.members,
                                 [](const Want& want) { return !want.refused.empty(); });
    };
    if (auto cause = backoff::cause_of(turn_.workload);
        cause && std::ranges::any_of(left, was_refused))
      return std::move(*cause);
    // A gang whose slice is damaged says so itself; the reason is for the others.
    std::vector<Draft> unexplained = left;
    std::erase_if(unexplained,
                  [this](const Draft& d) { return d.gang && damage_to(turn_.facts, *d.gang); });
    return diagnose(view_of(Horizon::kDrained, own_.anywhere()),
                    request_for(unexplained.empty() ? left : unexplained), Miss::kNoFit);
  }

  const Turn& turn_;
  OwnRoom own_;
  std::set<HostId> planned_hosts_;  // Of the group's provisional reservations.
  std::map<HostId, Resources> planned_amounts_;
  std::vector<Grant> grants_;
};

}  // namespace

Verdict complete(const Turn& turn) {
  return turn.bid.limit ? Verdict{.reason = wait_reason(*turn.bid.limit)} : Completion(turn).run();
}

}  // namespace slicepack::engine
