#include "engine/policy/round.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "engine/policy/completion.h"
#include "placement/diagnosis.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

// A search that reached its bound is dear, so it must not be repeated at every event.
constexpr Duration kSearchPause = std::chrono::seconds(10);

bool any_host(const Fleet& fleet, const ChangedHosts& changed, auto test) {
  return changed.all || std::ranges::any_of(changed.hosts, [&](HostId id) {
           const Host* host = fleet.find(id);
           return host != nullptr && test(*host);
         });
}

bool concerns_any(const Fleet& fleet, const Request& request, const ChangedHosts& changed) {
  return any_host(fleet, changed, [&](const Host& host) { return concerns(request, host); });
}

ChangedHosts unclaimed(const Fleet& fleet, ChangedHosts changed) {
  std::erase_if(changed.hosts, [&](HostId id) {
    const Host* host = fleet.find(id);
    return host != nullptr && std::ranges::any_of(host->loads, [](const Load& load) {
             return load.kind == LoadKind::kClaim && load.owner.is<GroupId>();
           });
  });
  return changed;
}

// Fixed costs of serving a waiter, in steps.
constexpr int64_t kStepsToServe = 20;
constexpr int64_t kStepsToPlan = 100;

bool comes_from_plan(const Reason& reason) {
  return std::holds_alternative<why::SliceShortage>(reason) ||
         std::holds_alternative<why::NodeShortage>(reason) ||
         std::holds_alternative<why::SearchLimit>(reason) ||
         std::holds_alternative<why::Draining>(reason);
}

bool awaits_rest(const Reason& reason) {
  const auto* shortage = std::get_if<why::SliceShortage>(&reason);
  return shortage != nullptr && shortage->forming && shortage->forming->resting > 0;
}

// The request, kept off the room that this placement has shown to be past its team's limit.
Request avoiding(Request request, const Placement& placement, const std::string& accelerator) {
  for (GangRequest& gang : request.gangs) {
    if (gang.slice) {
      gang.slice->barred_accelerators.push_back(accelerator);
    } else {
      gang.barred_options |= 1U << placement.option;
    }
  }
  return request;
}

}  // namespace

Round::Round(PolicyParts& parts, Admission& admission, const Gate& gate, std::set<GroupId>& gated)
    : parts_(parts),
      fleet_(parts.rooms.fleet()),
      queue_(parts.queue),
      admission_(admission),
      gate_(gate),
      gated_(gated),
      news_(parts.queue.begin_round()),
      unclaimed_(unclaimed(fleet_, news_.freed)) {}

bool Round::advance() {
  // After an eviction, the victims must be reviewed before they are counted again.
  if (!queue_.has_freed_room() && !overtaken_) overtaken_ = parts_.teams.recount();
  if (queue_.has_freed_room() || overtaken_) {
    queue_.note(news_);
    queue_.ask_for_round();
  } else if (serve_in_order() || serve_in_turn()) {
    return true;
  }
  refresh_reasons();
  return false;
}

// These two return whether they have stopped for what a waiter has changed.
bool Round::serve_in_order() {
  const Queue::Line& line = queue_.line();
  for (auto next = last_served_ ? line.upper_bound(*last_served_) : line.begin();
       next != line.end();) {
    // Only the waiter that is served can leave the queue.
    const auto [key, waiter] = *next++;
    last_served_ = key;
    if (!needs_plan(*waiter)) continue;
    serve(*waiter);
    if (parts_.rooms.context.has_events() || parts_.teams.is_stale()) return true;
  }
  return false;
}

bool Round::serve_in_turn() {
  while (const auto id = parts_.pacer.next_in_turn()) {
    const Waiter& waiter = queue_.of(*id);
    if (!waiter.key || (!waiter.key->started && !waiter.request)) {
      parts_.pacer.withdraw(*id);
      continue;
    }
    serve(waiter);
    if (parts_.rooms.context.has_events() || parts_.teams.is_stale()) return true;
  }
  return false;
}

bool Round::needs_plan(const Waiter& waiter) {
  const GangGroup& group = *waiter.group;
  if (group.summary.started) return waiter.needs_plan || has_stake(group);
  // Without a request, its review has yet to say what it now wants.
  if (!waiter.request || (!waiter.needs_plan && !may_gain(waiter))) return false;
  if (parts_.rooms.due(group, waiter.plan_not_before)) return true;
  queue_.invalidate_plan(group.id);
  return false;
}

void Round::serve(const Waiter& waiter) {
  const GangGroup& group = *waiter.group;
  const bool served = parts_.pacer.run(group, [&] {
    fleet_.effort().spend(kStepsToServe);
    if (!group.summary.started) return serve_unstarted(waiter);
    complete_started(parts_, group);
    return !waiter.key;
  });
  if (served) return;
  queue_.invalidate_plan(group.id);
  // What its last plan found is still the best that is known.
  if (!waiter.reason || !comes_from_plan(waiter.reason->reason))
    queue_.report_reason(group, wait_reason(why::AwaitsTurn()));
}

Round::Finding& Round::finding_for(const Waiter& waiter) {
  const Standing& standing = parts_.standings.of(waiter.group->id);
  Finding& finding = findings_[{waiter.request, standing.team, standing.share}];
  // Turns are not in the queue's order, and what holds for one waiter need not hold for those
  // ahead.
  if (finding.latest && *waiter.key < *finding.latest) finding = {};
  finding.latest = waiter.key;
  return finding;
}

bool Round::has_stake(const GangGroup& started) const {
  const auto affected = [this](const PodRecord& member) {
    return news_.neighbours.bear_on(fleet_.catalog(), member.footprint.get());
  };
  if (!news_.neighbours.empty() && started.find_unbound(affected) != nullptr) return true;
  if (news_.fleet_changed && !parts_.pacer.is_dear(started.id)) return true;
  return any_host(fleet_, news_.freed, [&](const Host& host) {
    return std::ranges::any_of(started.summary.active, [&](const Gang* gang) {
      return !is_tpu_gang(*gang) || host.chips > 0 || !gang->summary.unbound.empty();
    });
  });
}

bool Round::has_new_neighbours(const Request& request) const {
  if (news_.neighbours.empty()) return false;
  const Rules* checked = nullptr;
  for (const GangRequest& gang : request.gangs) {
    for (const Want& want : gang.members) {
      if (!want.footprint ||
          std::exchange(checked, &want.footprint->rules()) == &want.footprint->rules())
        continue;
      if (news_.neighbours.bear_on(fleet_.catalog(), want.footprint.get())) return true;
    }
  }
  return false;
}

// Pods come and go inside other gangs' slices all the time. That is nothing to a waiter that needs
// slices of its own, unless it could evict those gangs, or hold their slices now. Like waiters
// share the first one's answer, and it has the highest priority.
bool Round::may_gain(const Waiter& waiter) {
  const GangGroup& group = *waiter.group;
  if (has_new_neighbours(*waiter.request)) return true;
  // Any change to the fleet can change the numbers in a reason, which is not worth a dear plan.
  if (news_.fleet_changed && !parts_.pacer.is_dear(group.id)) return true;
  if (!news_.freed.all && !news_.fleet_changed && waiter.reason &&
      is_infeasible(waiter.reason->reason))
    return false;
  if (news_.freed.empty()) return false;
  // Any room may do for a gang that is to be moved.
  if (parts_.moves.may_help(group)) return true;
  if (parts_.lending.has_guests(group)) return concerns_any(fleet_, *waiter.request, news_.freed);
  Finding& finding = finding_for(waiter);
  if (!finding.concerned) {
    const bool any_room =
        news_.hold_ended || news_.fleet_changed || parts_.holds.of(group.id) != nullptr ||
        parts_.victims.could_evict_anyone(strongest(group), parts_.standings.of(group.id).share) ||
        !wants_only_slices(*waiter.request);
    finding.concerned = concerns_any(fleet_, *waiter.request, any_room ? news_.freed : unclaimed_);
  }
  return *finding.concerned;
}

bool Round::serve_unstarted(const Waiter& waiter) {
  const GangGroup& group = *waiter.group;
  const std::shared_ptr<const Request> request = waiter.request;
  Finding& finding = finding_for(waiter);
  queue_.note_planned(group.id);
  if (parts_.standings.of(group.id).yields) {
    wait_for_team(group, why::TeamReclaims());
    return false;
  }
  const auto limit = parts_.teams.over_limit(group, Teams::Where::kEverywhere);
  if (limit && !parts_.victims.could_evict_anyone(group)) {
    wait_for_team(group, *limit);
    return false;
  }

  const Owners passed = parts_.holds.passed_by(group);
  auto room = find_room(group, *request, passed, finding);
  if (room) return admit(group, request->members(), *room);
  // At the limit of one accelerator, it may still borrow, preempt and hold on another.
  const auto narrower = limit ? std::nullopt : parts_.teams.within_limit(group, *request);
  const Request& allowed = narrower ? *narrower : *request;
  if (std::holds_alternative<why::TeamLimit>(room.error()->reason) && !narrower) {
    wait_for_team(group, room.error()->reason);
    return false;
  }
  if (!limit && borrow_held_room(group, allowed, passed, finding)) return true;
  if (parts_.backoffs.of(group.id).refused_plans > 0) {
    admission_.back_off(group);
    return false;
  }
  const bool could_start = !(group.summary.together && group.summary.incomplete) &&
                           gate_.could_pass(group, request->members()) &&
                           parts_.has_title(group, *request);
  const bool over_limit =
      limit || (!narrower && parts_.teams.over_limit(group, Teams::Where::kAnywhere));
  wait({group, allowed, passed, could_start, over_limit},
       limit ? wait_reason(*limit) : room.error(), finding);
  return false;
}

std::expected<Placement, WaitReasonPtr> Round::find_room(const GangGroup& group,
                                                         const Request& request,
                                                         const Owners& passed,
                                                         Finding& finding) const {
  const bool favoured = parts_.holds.has_any(group);
  if (finding.reason && !favoured) return std::unexpected(finding.reason);
  const View view(fleet_, Horizon::kNow, &passed);
  Budget budget = fleet_.budget();
  budget.spend(kStepsToPlan + request.members());
  auto placement = plan(view, request, budget);
  if (auto home = favoured ? parts_.holds.plan_return(group, request) : std::nullopt;
      home && (!placement || home->option <= placement->option)) {
    placement = std::move(*home);
  }
  if (!placement)
    return std::unexpected(finding.reason =
                               wait_reason(diagnose(view, request, placement.error())));
  if (!passed.empty() && !favoured) spare_holds(request, *placement);

  // Another accelerator that it accepts may be within its team's limit.
  std::optional<Request> narrower;
  for (std::set<std::string> barred;
       const auto limit = parts_.teams.over_limit(group, request, *placement);) {
    if (barred.insert(limit->accelerator).second) {
      narrower = avoiding(narrower.value_or(request), *placement, limit->accelerator);
      placement = plan(view, *narrower, budget);
      if (placement) continue;
    }
    return std::unexpected(wait_reason(*limit));
  }
  return std::move(*placement);
}

bool Round::borrow_held_room(const GangGroup& group, const Request& request, Owners passed,
                             Finding& finding) {
  // Its own victims would have gone in vain.
  const Hold* own = parts_.holds.of(group.id);
  if (own != nullptr && own->kind == HoldKind::kPreemption) return false;
  const std::vector<HoldId> lent = parts_.lending.open_to(group, passed);
  if (lent.empty() || (finding.too_little_lent.contains(lent) && !parts_.holds.has_any(group)))
    return false;
  passed.insert(lent.begin(), lent.end());
  Budget budget = fleet_.budget();
  const auto placement = plan(View(fleet_, Horizon::kNow, &passed), request, budget);
  if (!placement) finding.too_little_lent.insert(lent);
  if (!placement || parts_.teams.over_limit(group, request, *placement)) return false;
  admit(group, request.members(), *placement, parts_.lending.lenders_of(*placement, lent));
  return true;
}

// A group that may pass a hold does not undo it while there is as good room elsewhere.
void Round::spare_holds(const Request& request, Placement& placement) const {
  Budget budget = fleet_.budget();
  auto elsewhere = plan(View(fleet_), request, budget);
  if (elsewhere && elsewhere->option == placement.option) placement = std::move(*elsewhere);
}

bool Round::admit(const GangGroup& group, size_t members, const Placement& placement,
                  const std::string& lenders) {
  if (auto objection = gate_.objection(group, members)) {
    gated_.insert(group.id);
    if (!gate_.could_pass(group, members)) parts_.holds.drop(group.id);
    queue_.report_reason(group, wait_reason(std::move(*objection)));
    return false;
  }
  fleet_.effort().note(parts_.teams.cost_of_recount(group));
  queue_.dequeue(group.id);
  parts_.grant(group, parts_.drafts.of(group), placement);
  parts_.rooms.ledger.reservations.note_lenders(group.id, lenders);
  parts_.lending.forget(group.id);
  parts_.lending.review(group);
  for (const GangPlacement& gang : placement.gangs) filled_.add(gang.hosts.front()->id);
  Context& context = parts_.rooms.context;
  context.publish(Reserved{&group, members, parts_.backoffs.of(group.id).refused_plans > 0});
  context.agenda.review(group.id);
  return true;
}

void Round::wait_for_team(const GangGroup& group, Reason reason) {
  parts_.holds.drop(group.id);
  queue_.report_reason(group, wait_reason(std::move(reason)));
}

void Round::wait(const Shortfall& shortfall, WaitReasonPtr reason, Finding& finding) {
  const GroupId id = shortfall.group.id;
  const bool undecided = std::holds_alternative<why::SearchLimit>(reason->reason);
  if (undecided) queue_.pause_planning(id, parts_.rooms.now() + kSearchPause);
  if (undecided || is_infeasible(reason->reason)) {
    parts_.holds.drop(id);
    return queue_.report_reason(shortfall.group, std::move(reason));
  }
  // A holder has victims that its like have not: its guests, and those that may be moved for it.
  bool alone = false;
  const bool is_holder =
      parts_.lending.has_guests(shortfall.group) || parts_.moves.may_help(shortfall.group);
  const auto outcome =
      parts_.preemption.make_room(shortfall, is_holder ? alone : finding.cannot_preempt);
  // The answer comes in a moment, and a reason that changed meanwhile would wake every member.
  if (outcome == Preemption::Outcome::kChecking && queue_.of(id).reason) return;
  if (outcome == Preemption::Outcome::kNone) {
    parts_.starvation.guard(shortfall, finding.hold_considered);
  }
  if (outcome == Preemption::Outcome::kDraining && !awaits_rest(reason->reason)) {
    const Reason draining = why::Draining{static_cast<int>(parts_.holds.of(id)->hosts.size())};
    reason = wait_reason(draining, parts_.blockers.find(shortfall, draining));
  } else if (!std::holds_alternative<why::TeamLimit>(reason->reason)) {
    reason = with_blocker(shortfall, std::move(reason), finding);
  }
  queue_.report_reason(shortfall.group, std::move(reason));
}

WaitReasonPtr Round::with_blocker(const Shortfall& shortfall, WaitReasonPtr reason,
                                  Finding& finding) const {
  const GroupSummary& summary = shortfall.group.summary;
  const std::pair standing(summary.least_priority, summary.may_preempt);
  if (finding.blocker_is_for != standing) {
    finding.blocker = parts_.blockers.find(shortfall, reason->reason);
    finding.blocker_is_for = standing;
  }
  return finding.blocker ? wait_reason(reason->reason, finding.blocker) : std::move(reason);
}

// Room that was taken changes the numbers in the others' reasons.
void Round::refresh_reasons() {
  if (filled_.empty()) return;
  std::unordered_map<const Request*, bool> concerned;
  for (const auto& [key, waiter] : queue_.line()) {
    if (!waiter->request || parts_.pacer.is_dear(key.group)) continue;
    const auto [known, added] = concerned.try_emplace(waiter->request.get());
    if (added) known->second = concerns_any(fleet_, *waiter->request, filled_);
    if (known->second) queue_.replan(key.group);
  }
}

}  // namespace slicepack::engine
