#include "engine/policy/completion.h"

#include <algorithm>

#include "placement/diagnosis.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

// A partial plan succeeds under the first fallback option even if it places nobody there.
std::optional<Placement> fullest_plan(const View& view, Request request) {
  const auto unplaced = [](const Placement& placement) {
    return std::ranges::count(placement.gangs[0].hosts, nullptr);
  };
  std::optional<Placement> best;
  Budget budget = view.fleet().budget();
  while (auto placement = plan(view, request, budget)) {
    request.gangs[0].barred_options |= 1U << placement->option;
    if (!best || unplaced(*placement) < unplaced(*best)) best = std::move(*placement);
  }
  return best;
}

class Completion {
 public:
  Completion(PolicyParts& parts, const GangGroup& group)
      : parts_(parts),
        fleet_(parts.rooms.fleet()),
        reservations_(parts.rooms.ledger.reservations),
        group_(group),
        passed_(parts.holds.passed_by(group)) {}

  void run() {
    const std::vector<HostId> before = reserved_hosts();
    reservations_.release_provisional_quietly(group_.id);
    WaitReasonPtr reason;
    try {
      std::vector<Draft> drafts = parts_.drafts.of(group_);
      if (!drafts.empty() && !complete(drafts)) reason = salvage(std::move(drafts));
    } catch (const TurnOver&) {
      announce_room_left(before);
      throw;
    }
    parts_.queue.note_planned(group_.id);
    announce_room_left(before);
    review_vacancies(parts_, group_);
    const bool whole =
        !reason && std::ranges::none_of(reservations_.of(group_.id), &Reservation::provisional);
    parts_.queue.report_reason(group_, std::move(reason));
    if (!parts_.repair.relocate(group_, passed_) && whole) parts_.queue.dequeue(group_.id);
  }

 private:
  [[nodiscard]] std::vector<HostId> reserved_hosts() const {
    std::vector<HostId> hosts;
    for (const Reservation& reservation : reservations_.of(group_.id)) {
      for (const Slot& slot : reservation.slots) hosts.push_back(slot.host);
    }
    std::ranges::sort(hosts);
    return hosts;
  }

  void announce_room_left(const std::vector<HostId>& before) const {
    std::vector<HostId> left;
    std::ranges::set_difference(before, reserved_hosts(), std::back_inserter(left));
    for (const HostId host : left) parts_.rooms.context.publish(RoomFreed{host});
  }

  [[nodiscard]] Request request_for(const std::vector<Draft>& drafts) const {
    return parts_.drafts.request(group_, drafts);
  }

  // Room for all these gangs: free room if possible, else room that is draining, else room that
  // unstarted groups have reserved.
  bool complete(const std::vector<Draft>& drafts) {
    const Request request = request_for(drafts);
    const auto attempt = [&](Horizon horizon, const Owners& ignored) {
      Budget budget = fleet_.budget();
      budget.spend(request.members());
      const auto placement = plan(View(fleet_, horizon, &ignored), request, budget);
      if (placement) parts_.grant(group_, drafts, *placement);
      return placement.has_value();
    };
    if (attempt(Horizon::kNow, passed_) || attempt(Horizon::kDrained, passed_)) return true;
    // A group that is being deleted lacks members too, and must not upset anyone for them.
    const auto has_pods = [](const Draft& d) { return d.gang && !d.gang->summary.unbound.empty(); };
    if (std::ranges::none_of(drafts, has_pods)) return false;
    Owners unstarted = passed_;
    for (const auto& [id, other] : parts_.rooms.gangs.groups()) {
      if (other.summary.started || reservations_.of(id).empty()) continue;
      // Like its hold, a preemptor's reservation yields only to one that may displace it.
      if (!parts_.preemption.has_evicted(id) ||
          may_displace(parts_.standings.as_holder(group_), parts_.standings.as_holder(other))) {
        unstarted.insert(id);
      }
    }
    return unstarted.size() > passed_.size() && attempt(Horizon::kDrained, unstarted);
  }

  // Each gang, and each member of a started gang, gets what there is. Returns why some do not.
  WaitReasonPtr salvage(std::vector<Draft> drafts) {
    const bool alone = drafts.size() == 1;
    std::vector<Draft> left;
    for (Draft& draft : drafts) {
      const bool hopeless = alone || (!left.empty() && left.back().request == draft.request);
      if (hopeless || !complete({draft})) left.push_back(std::move(draft));
    }
    if (left.empty()) return nullptr;
    const Request request = request_for(left);
    const View view(fleet_, Horizon::kDrained, &passed_);
    const Shortfall shortfall{group_, request, passed_,
                              group_.has_unbound() && parts_.has_title(group_, request)};
    const Reason cause = explain(view, left);
    bool hopeless = false;
    if (parts_.preemption.make_room(shortfall, hopeless) != Preemption::Outcome::kNone) {
      return wait_reason(cause);
    }
    const auto blocker =
        shortfall.could_start ? parts_.blockers.find(shortfall, cause) : std::nullopt;
    WaitReasonPtr reason = wait_reason(cause, blocker);
    for (Draft& draft : left) {
      if (draft.request.bound.empty() || (draft.request.slice && draft.request.home == nullptr)) {
        continue;
      }
      draft.request.partial = true;
      if (const auto placement = fullest_plan(view, request_for({draft}))) {
        reservations_.reserve(group_.id, draft, placement->gangs[0], placement->option);
      }
    }
    return reason;
  }

  [[nodiscard]] Reason explain(const View& view, const std::vector<Draft>& left) const {
    const auto was_refused = [](const Draft& draft) {
      return std::ranges::any_of(draft.request.members,
                                 [](const Want& want) { return !want.refused.empty(); });
    };
    const auto& cause = parts_.backoffs.of(group_.id).cause;
    if (cause && std::ranges::any_of(left, was_refused)) return *cause;
    // A gang whose slice is damaged says so itself; the reason is for the others.
    std::vector<Draft> unexplained = left;
    std::erase_if(unexplained,
                  [&](const Draft& d) { return d.gang && parts_.repair.damage_to(*d.gang); });
    return diagnose(view, request_for(unexplained.empty() ? left : unexplained), Miss::kNoFit);
  }

  PolicyParts& parts_;
  const Fleet& fleet_;
  Reservations& reservations_;
  const GangGroup& group_;
  const Owners passed_;
};

}  // namespace

void review_vacancies(PolicyParts& parts, const GangGroup& group) {
  Reservations& reservations = parts.rooms.ledger.reservations;
  const Duration timeout = parts.rooms.config().assemble_timeout;
  bool due = false;
  for (const Reservation& reservation : reservations.of(group.id)) {
    due |= reservation.vacant() && parts.rooms.due(group, reservation.planned_at + timeout);
  }
  if (!due) return;
  reservations.make_vacancies_provisional(group.id);
  parts.queue.replan(group.id);
}

void complete_started(PolicyParts& parts, const GangGroup& group) {
  Completion(parts, group).run();
}

}  // namespace slicepack::engine
