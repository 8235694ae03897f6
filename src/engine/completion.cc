#include "engine/completion.h"

#include <algorithm>

#include "engine/announcer.h"
#include "engine/holds.h"
#include "engine/preemption.h"
#include "engine/queue.h"
#include "engine/refusals.h"
#include "engine/repair.h"
#include "engine/reservations.h"
#include "placement/diagnosis.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

std::vector<HostId> hosts_of(const Unit& unit) {
  std::vector<HostId> hosts;
  for (const Berth& berth : unit.berths) {
    for (const Seat& seat : berth.seats) hosts.push_back(seat.host);
  }
  std::ranges::sort(hosts);
  return hosts;
}

// A partial plan succeeds under the first fallback option even if it seats nobody there.
std::optional<Placement> fullest_plan(const View& view, Request request) {
  const auto unseated = [](const Placement& placement) {
    return std::ranges::count(placement.gangs[0].hosts, nullptr);
  };
  std::optional<Placement> best;
  Budget budget;
  while (auto placement = plan(view, request, budget)) {
    request.gangs[0].barred_options |= 1U << placement->option;
    if (!best || unseated(*placement) < unseated(*best)) best = std::move(*placement);
  }
  return best;
}

class Completion {
 public:
  Completion(State& s, Unit& unit) : s_(s), unit_(unit), passed_(holds_passed_by(s, unit)) {}

  bool run() {
    const std::vector<HostId> before = hosts_of(unit_);
    for (auto next = unit_.berths.begin(); next != unit_.berths.end();) {
      Berth& berth = *next++;
      if (berth.makeshift) release_berth(s_, unit_, berth, Freed::kQuietly);
    }
    std::vector<Draft> drafts = draft_unit(s_, unit_);
    VerdictPtr verdict;
    if (!drafts.empty() && !complete(drafts)) {
      verdict = salvage(std::move(drafts));
    }
    unit_.needs_plan = false;
    const std::vector<HostId> after = hosts_of(unit_);
    std::vector<HostId> left;
    std::ranges::set_difference(before, after, std::back_inserter(left));
    for (const HostId host : left) s_.free_up(host);
    review_vacancies(s_, unit_);
    const bool settled = !verdict && std::ranges::none_of(unit_.berths, &Berth::makeshift);
    set_verdict(s_, unit_, std::move(verdict));
    if (!relocate(s_, unit_, passed_) && settled) dequeue(s_, unit_);
    return overtaken_;
  }

 private:
  // Room for all these gangs: free room if possible, else room that is draining, else room that
  // unstarted units have reserved.
  bool complete(const std::vector<Draft>& drafts) {
    const Request request = request_of(s_, unit_, drafts);
    const auto attempt = [&](Horizon horizon, const Owners& ignored) {
      Budget budget;
      const auto placement = plan(View(s_.fleet, horizon, &ignored), request, budget);
      if (placement) overtaken_ |= reserve_all(s_, unit_, drafts, *placement);
      return placement.has_value();
    };
    if (attempt(Horizon::kNow, passed_) || attempt(Horizon::kDrained, passed_)) return true;
    // A unit that is being deleted lacks members too, and must not upset anyone for them.
    const auto has_pods = [](const Draft& d) { return d.gang && !d.gang->roll.unbound.empty(); };
    if (std::ranges::none_of(drafts, has_pods)) return false;
    Owners unstarted = passed_;
    for (const auto& [id, other] : s_.units) {
      // Like its hold, a preemptor's reservation yields only to a higher priority.
      const bool cleared =
          !other.victims.empty() && other.muster.top_priority >= unit_.muster.top_priority;
      if (!other.muster.started && !other.berths.empty() && !cleared) unstarted.insert(id);
    }
    return unstarted.size() > passed_.size() && attempt(Horizon::kDrained, unstarted);
  }

  // Each gang, and each member of a started gang, gets what there is. Returns why some do not.
  VerdictPtr salvage(std::vector<Draft> drafts) {
    const bool alone = drafts.size() == 1;
    std::vector<Draft> left;
    for (Draft& draft : drafts) {
      const bool hopeless = alone || (!left.empty() && left.back().request == draft.request);
      if (hopeless || !complete({draft})) left.push_back(std::move(draft));
    }
    if (left.empty()) return nullptr;
    const Request request = request_of(s_, unit_, left);
    const View view(s_.fleet, Horizon::kDrained, &passed_);
    // A gang whose slice is damaged says so itself; the verdict is for the others.
    std::vector<Draft> unexplained = left;
    std::erase_if(unexplained, [&](const Draft& d) { return d.gang && damage_to(s_, *d.gang); });
    VerdictPtr verdict = verdict_of(diagnose(
        view, unexplained.empty() ? request : request_of(s_, unit_, unexplained), Miss::kNoFit));
    if (unit_.setbacks.cause && std::ranges::any_of(left, [](const Draft& draft) {
          return std::ranges::any_of(draft.request.members,
                                     [](const Want& want) { return !want.refused.empty(); });
        })) {
      verdict = unit_.setbacks.cause;
    }
    bool cannot_preempt = false;
    if (preempt_for(s_, unit_, request, passed_, cannot_preempt)) return verdict;
    for (Draft& draft : left) {
      if (draft.request.bound.empty() || (draft.request.slice && draft.request.home == nullptr)) {
        continue;
      }
      draft.request.partial = true;
      if (const auto placement = fullest_plan(view, request_of(s_, unit_, {draft}))) {
        reserve(s_, unit_, draft, placement->gangs[0], placement->option);
        unit_.berths.back().makeshift = true;
      }
    }
    return verdict;
  }

  State& s_;
  Unit& unit_;
  const Owners passed_;
  bool overtaken_ = false;
};

}  // namespace

void review_vacancies(State& s, Unit& unit) {
  const auto awaited = [](const Seat& seat) { return seat.pod && !refused_outright(*seat.pod); };
  std::vector<Berth*> vacant;
  bool due = false;
  for (Berth& berth : unit.berths) {
    if (std::ranges::any_of(berth.seats, awaited)) continue;
    vacant.push_back(&berth);
    due |= s.due(unit.id, berth.planned_at + s.config.assemble_timeout);
  }
  if (!due) return;
  for (Berth* berth : vacant) berth->makeshift = true;
  s.replan(unit);
}

bool complete_started(State& s, Unit& unit) { return Completion(s, unit).run(); }

}  // namespace slicepack::engine
