#include "engine/policy/round.h"

#include <algorithm>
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

bool wants_only_slices(const Request& request) {
  return std::ranges::all_of(request.gangs, [](const GangRequest& gang) {
    return gang.slice && std::ranges::none_of(gang.members, &Want::outside);
  });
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
  if (queue_.has_freed_room() || overtaken_) {
    queue_.note(news_);
    queue_.ask_for_round();
  } else {
    const Queue::Line& line = queue_.line();
    for (auto next = last_served_ ? line.upper_bound(*last_served_) : line.begin();
         next != line.end();) {
      // Only the waiter that is served can leave the queue.
      const auto [key, waiter] = *next++;
      last_served_ = key;
      serve(*waiter);
      if (parts_.rooms.context.has_events()) return true;
    }
  }
  refresh_reasons();
  return false;
}

void Round::serve(const Waiter& waiter) {
  const GangGroup& group = *waiter.group;
  if (group.summary.started) {
    if (waiter.needs_plan || has_stake(group)) complete_started(parts_, group);
  } else if (waiter.request) {
    // Without a request, its review has yet to say what it now wants.
    serve_unstarted(waiter);
  }
}

bool Round::has_stake(const GangGroup& started) const {
  const auto affected = [this](const PodRecord& member) {
    return news_.neighbours.bear_on(fleet_.catalog(), member.footprint.get());
  };
  if (!news_.neighbours.empty() && started.find_unbound(affected) != nullptr) return true;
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
bool Round::may_gain(const Waiter& waiter, Finding& finding) const {
  if (has_new_neighbours(*waiter.request)) return true;
  if (!news_.freed.all && waiter.reason && is_infeasible(waiter.reason->reason)) return false;
  if (!finding.concerned) {
    const bool any_room = news_.hold_ended ||
                          parts_.victims.could_evict_anyone(strongest(*waiter.group)) ||
                          !wants_only_slices(*waiter.request);
    finding.concerned = concerns_any(fleet_, *waiter.request, any_room ? news_.freed : unclaimed_);
  }
  return *finding.concerned;
}

void Round::serve_unstarted(const Waiter& waiter) {
  const GangGroup& group = *waiter.group;
  const std::shared_ptr<const Request> request = waiter.request;
  Finding& finding = findings_[request];
  if (!waiter.needs_plan && !may_gain(waiter, finding)) return;
  if (!parts_.rooms.due(group, waiter.plan_not_before)) return queue_.invalidate_plan(group.id);
  queue_.note_planned(group.id);

  const Owners passed = parts_.holds.passed_by(group);
  // Those behind see no more room than those ahead, unless some is held for them.
  const bool favoured = parts_.holds.has_any(group);
  WaitReasonPtr reason = favoured ? nullptr : finding.reason;
  if (!reason) {
    const View view(fleet_, Horizon::kNow, &passed);
    Budget budget;
    auto placement = plan(view, *request, budget);
    if (auto home = favoured ? parts_.holds.plan_return(group, *request) : std::nullopt;
        home && (!placement || home->option <= placement->option)) {
      placement = std::move(*home);
    }
    if (placement) {
      if (!passed.empty() && !favoured) spare_holds(*request, *placement);
      return admit(group, request->members(), *placement);
    }
    reason = finding.reason = wait_reason(diagnose(view, *request, placement.error()));
  }
  if (parts_.backoffs.of(group.id).refused_plans > 0) return admission_.back_off(group);
  const bool could_start = !(group.summary.together && group.summary.incomplete) &&
                           gate_.could_pass(group, request->members());
  wait({group, *request, passed, could_start}, std::move(reason), finding);
}

// A group that may pass a hold does not undo it while there is as good room elsewhere.
void Round::spare_holds(const Request& request, Placement& placement) const {
  Budget budget;
  auto elsewhere = plan(View(fleet_), request, budget);
  if (elsewhere && elsewhere->option == placement.option) placement = std::move(*elsewhere);
}

void Round::admit(const GangGroup& group, size_t members, const Placement& placement) {
  if (auto objection = gate_.objection(group, members)) {
    gated_.insert(group.id);
    if (!gate_.could_pass(group, members)) parts_.holds.drop(group.id);
    return queue_.report_reason(group, wait_reason(std::move(*objection)));
  }
  queue_.dequeue(group.id);
  parts_.grant(group, parts_.drafts.of(group), placement);
  for (const GangPlacement& gang : placement.gangs) filled_.add(gang.hosts.front()->id);
  Context& context = parts_.rooms.context;
  context.publish(Reserved{&group, members, parts_.backoffs.of(group.id).refused_plans > 0});
  context.agenda.review(group.id);
}

void Round::wait(const Shortfall& shortfall, WaitReasonPtr reason, Finding& finding) {
  const GroupId id = shortfall.group.id;
  const bool undecided = std::holds_alternative<why::SearchLimit>(reason->reason);
  if (undecided) queue_.pause_planning(id, parts_.rooms.now() + kSearchPause);
  if (undecided || is_infeasible(reason->reason)) {
    parts_.holds.drop(id);
    return queue_.report_reason(shortfall.group, std::move(reason));
  }
  const auto outcome = parts_.preemption.make_room(shortfall, finding.cannot_preempt);
  // The answer comes in a moment, and a reason that changed meanwhile would wake every member.
  if (outcome == Preemption::Outcome::kChecking && queue_.of(id).reason) return;
  if (outcome == Preemption::Outcome::kNone) {
    parts_.starvation.guard(shortfall, finding.hold_considered);
  }
  if (outcome == Preemption::Outcome::kDraining) {
    const Reason draining = why::Draining{static_cast<int>(parts_.holds.of(id)->hosts.size())};
    reason = wait_reason(draining, parts_.blockers.find(shortfall, draining));
  } else {
    reason = with_blocker(shortfall, std::move(reason), finding);
  }
  queue_.report_reason(shortfall.group, std::move(reason));
}

WaitReasonPtr Round::with_blocker(const Shortfall& shortfall, WaitReasonPtr reason,
                                  Finding& finding) const {
  const GroupSummary& summary = shortfall.group.summary;
  const std::pair standing(summary.least_priority, summary.may_preempt);
  if (std::exchange(finding.blocker_is_for, standing) != standing) {
    finding.blocker = parts_.blockers.find(shortfall, reason->reason);
  }
  return finding.blocker ? wait_reason(reason->reason, finding.blocker) : std::move(reason);
}

// Room that was taken changes the numbers in the others' reasons.
void Round::refresh_reasons() {
  if (filled_.empty()) return;
  std::unordered_map<const Request*, bool> concerned;
  for (const auto& [key, waiter] : queue_.line()) {
    if (!waiter->request) continue;
    const auto [known, added] = concerned.try_emplace(waiter->request.get());
    if (added) known->second = concerns_any(fleet_, *waiter->request, filled_);
    if (known->second) queue_.replan(key.group);
  }
}

}  // namespace slicepack::engine
